// Every series of measurements. Each is collective over the job; docs/calibration.md says what
// each one times.
#pragma once

#include "context.hpp"

namespace hlogn::probes {

void report_hosts(const Context& context);

void probe_pingpong(const Context& context);
void probe_exchange(const Context& context);
void probe_stream(const Context& context);
void probe_overheads(const Context& context);
void probe_self(const Context& context);
void probe_pairs(const Context& context);
void probe_collectives(const Context& context);

void probe_cpu(const Context& context);

#ifdef HLOGN_WITH_CUDA
void probe_gpu_copies(const Context& context);
void probe_gpu_rates(const Context& context);
void probe_gpu_launch(const Context& context);
void probe_gpu_messages(const Context& context);
#endif

}  // namespace hlogn::probes
