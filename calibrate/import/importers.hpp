// Each importer adds the rows that it finds, and returns whether it saw its format at all.
// What a log does not tell of the layout stays 0, for complete_layouts().
#pragma once

#include "import/log.hpp"

namespace hlogn {

bool import_own(Log& log, Measurements& table);
bool import_osu(Log& log, Measurements& table);
bool import_imb(Log& log, Measurements& table);
bool import_nccl_tests(Log& log, Measurements& table);
bool import_netpipe(Log& log, Measurements& table);
bool import_netgauge(Log& log, Measurements& table);
bool import_bandwidth_test(Log& log, Measurements& table);
bool import_p2p_test(Log& log, Measurements& table);
bool import_nvbandwidth(Log& log, Measurements& table);
bool import_stream(Log& log, Measurements& table);
bool import_babelstream(Log& log, Measurements& table);
bool import_hpcc(Log& log, Measurements& table);
bool import_npb(Log& log, Measurements& table);

// These files are written by people, so a mistake in one throws InputError.
bool import_topology(Log& log, Measurements& table);
bool import_csv(Log& log, Measurements& table);

}  // namespace hlogn
