#include <filesystem>
#include <fstream>

#include <hlogn/files.hpp>
#include <hlogn/json_reader.hpp>
#include <hlogn/json_writer.hpp>

#include "fixtures.hpp"

namespace hlogn::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

double quantity(std::string_view text, Dimension dimension) {
  return parse_quantity(text, dimension, "it");
}

TEST(Units, ReadsQuantitiesAsPeopleTypeThem) {
  for (const char* text :
       {"1.6 us", "1.6us", "1.6 µs", "1.6\u00a0μs", "1600 ns", "1.6e-6", " 0.0016 ms "}) {
    EXPECT_THAT(quantity(text, Dimension::Time), about(1.6e-6)) << text;
  }
  for (const char* text :
       {"100 Gb/s", "100 Gbit/s", "100Gbps", "100 gbps", "12.5 GB/s", "12500 MB/s"}) {
    EXPECT_THAT(quantity(text, Dimension::Bandwidth), about(12.5e9)) << text;
  }
  EXPECT_EQ(quantity("12 GiB", Dimension::Size), 12.0 * (1 << 30));
  EXPECT_EQ(quantity("12 GB", Dimension::Size), 12e9);
  EXPECT_EQ(quantity("64K", Dimension::Size), 65536);
  EXPECT_THAT(quantity("4.7 TFLOPS", Dimension::FlopRate), about(4.7e12));
  EXPECT_THAT(quantity("4.04 MW", Dimension::Power), about(4.04e6));
}

TEST(Units, NamesWhatIsWrong) {
  const auto why = [](std::string_view text, Dimension dimension) {
    return refusal([&] { return quantity(text, dimension); });
  };
  EXPECT_THAT(why("25 GB/s", Dimension::Time), HasSubstr("is a bandwidth; give a time"));
  EXPECT_THAT(why("-1 us", Dimension::Time), HasSubstr("negative"));
  EXPECT_THAT(why("NaN", Dimension::Time), HasSubstr("not a number"));
  EXPECT_THAT(why("inf s", Dimension::Time), HasSubstr("not finite"));
  EXPECT_THAT(why("6,340 MB/s", Dimension::Bandwidth), HasSubstr("comma"));
  EXPECT_THAT(why("25 gb/s", Dimension::Bandwidth), HasSubstr("bits or bytes"));
  EXPECT_THAT(why("3 parsecs", Dimension::Size), HasSubstr("unit is not known"));
}

TEST(Json, WhatIsNotFiniteIsNull) {
  for (const double value : {HUGE_VAL, -HUGE_VAL, std::nan("")}) {
    EXPECT_EQ(Json(value).dump_line(), Json().dump_line());
  }
}

TEST(Units, FormatsWithAFittingPrefix) {
  EXPECT_EQ(format_quantity(1.57e-6, Dimension::Time), "1.57 us");
  EXPECT_EQ(format_quantity(0.9999e-3, Dimension::Time), "1 ms");
  EXPECT_EQ(format_quantity(7434.9, Dimension::Time), "2.07 h");
  EXPECT_EQ(format_quantity(65536, Dimension::Size), "64 KiB");
}

TEST(JsonReader, PointsAtTheLineAndSuggestsTheNearestKey) {
  const Field root = Field::parse("{\n // a comment\n \"cuont\": 3\n,\n \"x\": -1\n}", "f.json");
  EXPECT_EQ(refusal([&] { root.allow({"count", "x"}); }),
            R"(f.json:3: unknown key "cuont"; did you mean "count"?)");
  EXPECT_THAT(refusal([&] { return root.at("x").positive(); }), HasSubstr("f.json:5:"));
}

TEST(JsonReader, RefusesMalformedDocuments) {
  const auto why = [](const std::string& text) {
    return refusal([&] { return Field::parse(text, "f"); });
  };
  EXPECT_THAT(why("{\"a\": 1,\n \"a\": 2}"), HasSubstr("f:2: \"a\" is given twice"));
  EXPECT_THAT(why("{\"a\": [1,\n2,\n]}"), HasSubstr("f:3: a comma stands before ']'"));
  EXPECT_THAT(why("{\n\"a\": NaN}"), AllOf(HasSubstr("f:2:"), HasSubstr("finite")));
  EXPECT_THAT(why("{\"a\": 1e999}"), HasSubstr("finite"));
  EXPECT_THAT(why(" \n"), HasSubstr("empty"));
  EXPECT_THAT(why(std::string(100000, '[')), HasSubstr("limit of 64"));
}

class Files : public ::testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  fs::path folder = fs::path(::testing::TempDir()) / ("hlogn-" + std::to_string(getpid()));
  fs::path file = folder / "file";
};

TEST_F(Files, ReadsEveryLineEndAndEncodingAlike) {
  using namespace std::string_literals;
  for (const std::string& saved : {"a\n\xC2\xB5\n"s,
                                   "\xEF\xBB\xBF"
                                   "a\r\n\xC2\xB5\r\n"s,
                                   "a\r\xC2\xB5\r"s,
                                   "\xFF\xFE"
                                   "a\0\r\0\n\0\xB5\0\n\0"s,
                                   "\xFE\xFF\0a\0\n\0\xB5\0\n"s}) {
    write_atomically(file, saved);
    EXPECT_EQ(read_text(file), "a\n\xC2\xB5\n");
  }
}

TEST_F(Files, RefusesAHugeFileAndAFolder) {
  write_atomically(file, "");
  fs::resize_file(file, kMaxFileBytes + 1);
  EXPECT_THAT(refusal([&] { return read_text(file); }), HasSubstr("limit of 64 MiB"));
  EXPECT_THAT(refusal([&] { return read_text(folder); }), HasSubstr("folder"));
  EXPECT_THAT(refusal([&] { write_atomically(folder / "no" / "file", "x"); }),
              HasSubstr("cannot be written"));
}

TEST_F(Files, AReaderOfTheOldFileNeverSeesTheNewOneHalfWritten) {
  write_atomically(file, "old");
  std::ifstream reader(file);
  write_atomically(file, "new and longer");
  std::string seen;
  std::getline(reader, seen);
  EXPECT_EQ(seen, "old");
  EXPECT_EQ(read_text(file), "new and longer");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

}  // namespace
}  // namespace hlogn::testing
