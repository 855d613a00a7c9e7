#include <cstdlib>

#include <hlogn/loops/directives.hpp>

namespace hlogn::loops {
namespace {

Directives* chosen = nullptr;

Runtime& start_runtime() {
  using platform::check_mpi;
  int started = 0;
  check_mpi(MPI_Initialized(&started));
  if (started == 0) {
    int level = 0;
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level));
  }
  auto* const runtime = new Runtime(MPI_COMM_WORLD);
  // MPI_Finalize first deletes MPI_COMM_SELF's attributes, while MPI still works.
  int key = MPI_KEYVAL_INVALID;
  const auto destroy = [](MPI_Comm, int, void* made, void*) {
    delete static_cast<Runtime*>(made);
    return MPI_SUCCESS;
  };
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, destroy, &key, nullptr));
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, runtime));
  // Registered after CUDA's own, so it runs before that. A rank that fails may be the only one to
  // end, and leaves the others to the launcher.
  if (started == 0) {
    on_exit(
        [](int status, void*) {
          if (status == 0) MPI_Finalize();
        },
        nullptr);
  }
  return *runtime;
}

}  // namespace

Directives& directives() {
  if (chosen != nullptr) return *chosen;
  static const char* const text = std::getenv("HLOGN_SCHEDULE");
  static const Schedule schedule = text != nullptr ? parse_schedule(text) : Schedule{};
  static Directives usual{start_runtime(), schedule};
  return usual;
}

void use_for_directives(Directives* own) { chosen = own; }

}  // namespace hlogn::loops
