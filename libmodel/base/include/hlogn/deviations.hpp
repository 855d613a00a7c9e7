// Every assumed deviation, with its grounds. Each is the standard deviation of a logarithm, so 0.1
// is about 10%. What a fit can measure, it measures; these stand in for the rest, or bound it.
#pragma once

namespace hlogn::deviation {

// Figures that nobody measured here.

/// A published figure is of another installation, usually a well tuned one.
inline constexpr double kPublished = 0.1;
/// Sustained rates lie between about 0.55 and 1 of a spec sheet's peak.
inline constexpr double kFractionOfPeak = 0.2;
/// A user's own guess, a switch's latency, or a point scaled from another: within a factor of 1.8.
inline constexpr double kGuess = 0.35;
/// Hardware of which nothing is said spans a decade's generations: a factor of 4 each way.
inline constexpr double kTypical = 0.8;
/// Scalar code's rate, from the cores, their clock and the gains stated for their generation.
inline constexpr double kScalarRate = 0.15;
/// A link's latency or bandwidth, from tests that keep all the ranks of a node busy.
inline constexpr double kFromFullNodes = 0.25;
/// HPL and HPCG on a processor, from published results of its family; and from those of all.
inline constexpr double kHplOfFamily = 0.14;
inline constexpr double kHpcgOfFamily = 0.2;
inline constexpr double kOfAnyFamily = 0.25;
/// HPL's update beside a measured flop rate.
inline constexpr double kHplOfFlopRate = 0.15;
/// Flows are taken to share one flow's rate, which one core may not fill the link with.
inline constexpr double kSharedRate = 0.15;

// The least that is believed of a measurement.

/// Logs print three digits.
inline constexpr double kLeastOfCurve = 0.003;
/// Samples taken within a second of each other agree better than a later run will.
inline constexpr double kLeastOfProbe = 0.02;
/// A benchmark or a program from one run to the next, where no repeats tell.
inline constexpr double kRunToRun = 0.03;
/// The same for a collective, which waits for the slowest of many ranks.
inline constexpr double kCollectiveRunToRun = 0.04;
/// A lone figure also hides whether its run was a typical one.
inline constexpr double kLoneFigure = 0.05;
/// One-rank runs launched minutes apart scattered by 5.2% on a virtual machine, and a prediction
/// is judged across two launches.
inline constexpr double kCpuDrift = 0.075;
/// A line through a latency and a bandwidth misses the protocol switches between them.
inline constexpr double kBetweenTwoSizes = 0.15;
/// Collectives that do not repeat, or follow no algorithm: a factor of 5 each way.
inline constexpr double kErratic = 1;

// Each doubling away from what was measured adds these.

/// Of a message's size, since another protocol or a cache limit may lie there; and the most.
inline constexpr double kPerMessageDoubling = 0.04;
inline constexpr double kMostBeyondMessages = 0.5;
/// Of a kernel's size or threads, whose effect the probes' tables already give; and the most.
inline constexpr double kPerKernelDoubling = 0.03;
inline constexpr double kMostBeyondKernels = 0.3;
/// Of a collective's size, ranks a node, and nodes. The library may switch algorithms at each.
inline constexpr double kPerCollectiveSizeDoubling = 0.05;
inline constexpr double kPerRanksDoubling = 0.15;
inline constexpr double kPerNodesDoubling = 0.2;
/// Of the ranks or the problem beyond the profiles, where the fitted laws may end.
inline constexpr double kPerProfileDoubling = 0.12;
/// Of a profiled loop's steps, since its later ones may cost more or less.
inline constexpr double kPerStepsDoubling = 0.02;
/// The same where each iterates until it converges, which takes longest at a run's start.
inline constexpr double kPerSolverDoubling = 0.12;

// What the model leaves out.

/// Real code misses its roofline by more when arithmetic bounds it than when memory does.
inline constexpr double kFlopBound = 0.5;
inline constexpr double kMemoryBound = 0.25;
/// Seconds carried to another processor by two of its rates, and by none.
inline constexpr double kByTwoRates = 0.25;
inline constexpr double kUnknownProcessor = 0.5;
/// What the probes' bandwidths leave unexplained of a program's slowdown on a fuller node; and the
/// memory bus's share of its time, as counters or such slowdowns give it.
inline constexpr double kSlowdown = 0.05;
inline constexpr double kMemoryShare = 0.15;
/// The system's noise, and the caches that messages disturb, on several ranks.
inline constexpr double kParallelCompute = 0.05;
/// How a driver slices a GPU's time among ranks.
inline constexpr double kTimeSlicing = 0.1;
/// A library's collective is taken as rounds in lockstep, and a profile's calls as their mean.
inline constexpr double kLockstep = 0.08;
/// A program's own exchanges and algorithms find links and caches in another state than a probe's.
/// CG on several nodes, which is mostly these, was predicted with a scatter of 12% at 1 and 5
/// Gbit/s.
inline constexpr double kOwnExchanges = 0.15;
/// A library's collective that was never measured may run another algorithm than we take.
inline constexpr double kUnmeasuredCollective = 0.35;
/// The modelled collaboration that is taken off a run to leave its computing.
inline constexpr double kCollaborationOfRun = 0.1;
/// The speeds that a loop measured, when it runs again.
inline constexpr double kLoopSpeed = 0.05;

/// Each doubling of a training run's GPUs beyond those that were timed: on a step that is all
/// computing, and on one that is all messages and launches.
inline constexpr double kTrainingPerDoubling = 0.01;
inline constexpr double kTrainingOverheadPerDoubling = 0.08;

// Programs that are fitted to timed runs. Those with a star were chosen on the reference runs of
// docs/evidence.md, and the rest were set beforehand.

/// Before any run: the cost of an atom or a cell in this input, on CPUs and on GPUs; its messages
/// together; the launches of a step; the overhead of a problem of unknown size; and unknown steps.
inline constexpr double kInput = 0.8;
inline constexpr double kOnGpu = 1.2;
inline constexpr double kMessagesOfInput = 0.3;
inline constexpr double kLaunches = 2;
inline constexpr double kUnknownSize = 0.8;
inline constexpr double kUnknownSteps = 3;
/// What phases leave unexplained of the computing and of the rest, and the rest's scatter.
inline constexpr double kComputingMisfit = 0.08;
inline constexpr double kOverheadMisfit = 0.4;
inline constexpr double kOverheadRunToRun = 0.1;
/// * A communication timer's share at one scale, and at all, since it covers other things than
/// ours.
inline constexpr double kTimer = 0.15;
inline constexpr double kTimerBias = 0.2;
/// * Another installation's builds and settings: on the whole time, and on each overhead and all.
inline constexpr double kOtherCluster = 0.25;
inline constexpr double kOverheadOnOtherCluster = 0.35;
/// * Another processor and its compiler: on all kernels together, and on each.
inline constexpr double kOtherProcessor = 0.15;
inline constexpr double kKernelOnOtherProcessor = 0.2;
/// * No deviation, but the part of a misfit, or of a local phase's, that another processor shows.
inline constexpr double kCarriedMisfit = 0.6;
/// * Each doubling away from the runs; and by how much its variance is larger towards the slow
/// side, since programs stop scaling sooner than expected more often than later.
inline constexpr double kComputingPerDoubling = 0.12;
inline constexpr double kOverheadPerDoubling = 0.28;
inline constexpr double kTurning = 6;
/// No deviation, but the part of what looks like computing that may be messages, at the slow bound.
inline constexpr double kHiddenMessages = 0.2;

// Purchases. All were set beforehand.

/// The time of a recorded job on other nodes, where a program of its kind stands in for it: if its
/// name tells the application, and if not.
inline constexpr double kNamedStandIn = 0.3;
inline constexpr double kUnnamedStandIn = 0.4;
/// The same, carried from CPUs to GPUs or back.
inline constexpr double kStandInOnOtherDevice = 0.8;

}  // namespace hlogn::deviation
