// Every number that the rules, and the facts that they rest on, are tuned by. Errors are relative unless it says
// otherwise.
#pragma once

#include <cstdint>

namespace datadump::analysis {

// One rounding. The wide types are held to what two sound libraries differ by, with their own sums and approximations.
inline constexpr double kFloat64Unit = 0x1p-35, kFloat32Unit = 0x1p-18, kQuantisedUnit = 0.1;
inline constexpr double kAccumulatorUnit = 0x1p-21;  // kernels of every type sum in float32, each in its own order

// The usual masks are -1e4, -1e9 and the lowest value of a type. Each has a score added to it, and is rounded.
inline constexpr double kMaskSlack = 0.98;
inline constexpr double kMildestMask = -1e4 * kMaskSlack;
inline constexpr double kCertainMask = -1e9 * kMaskSlack;  // above it, a value may be a result that float16 has lost
inline constexpr double kLargestScore = 1e3, kLargestTypicalScore = 100;  // of attention, beside a mask
inline constexpr double kNearLimit = 0.25;  // of float16's; position biases stay below it, and so does a mask of -1e4

inline constexpr double kLargestHalf = 65504 * kMaskSlack, kLargestEpsilon = 0x1p-7;  // of the types that models use

inline constexpr double kAlike = 0.1;  // up to here, two tensors are taken for the same quantity

// Statistics. A file has six digits, and its writer may have summed in float32.
inline constexpr double kPrintedPrecision = 1e-5, kRecordedMeanPrecision = 2e-5, kExactMeanPrecision = 1e-9;
inline constexpr double kSumOrder = 1e-6;  // the same numbers, summed in another order, agree within this
// An extreme is one element, whose error can be some times the root mean square of all.
inline constexpr double kExtremeOverRms = 3, kExtremeOverTolerance = 2.5;

// The score: how many times the explained error each measure may be, where that is estimated and where it is measured.
inline constexpr double kRmsLimit = 3.5, kMeanLimit = 4, kPeakLimit = 13, kGainLimit = 1.5;
inline constexpr double kRerunRmsLimit = 4, kRerunPeakLimit = 20, kRerunGainLimit = 2;
inline constexpr double kFarOff = 0.1;        // a kernel that loses so much is wrong, whoever wrote it
inline constexpr double kCertainScore = 1e6;  // of what no rounding explains: a NaN, another shape, a wrong index
inline constexpr double kClearScore = 4;      // so high a score, or one within this factor of the highest, may be named
inline constexpr double kDoubt = 3;           // divides a score whose evidence is uncertain
inline constexpr double kLargestSmallError = 0.25;  // up to here an operator responds about linearly

// The allowance. A tensor's crest is its largest magnitude over its root mean square.
inline constexpr double kMovingCondition = 0.5;
inline constexpr double kSameCrest = 1e-4;
inline constexpr std::uint64_t kFewestForCrest = 64;
inline constexpr double kPlainCrest = 10, kPlainPeakCrest = 30;  // beyond them, error may be amplified in proportion
inline constexpr double kSpikyCrest = 80;         // so few elements hold the tensor that their noise looks like a gain
inline constexpr double kNoiseAsGain = 0.35;      // the errors of a product are not independent
inline constexpr double kChanceGain = 4;          // over the root of the count
inline constexpr double kSumOrderGain = 1.0 / 8;  // of one rounding

// Pooling the calls of one operator, in all layers and steps.
inline constexpr std::size_t kFewestPooled = 16, kFewestRepeats = 3;  // the second is of one layer's
inline constexpr double kUsualSpread = 0.5;      // of the logarithm of a sound score, where tensors are small
inline constexpr double kUsualTrials = 1000;     // the limits of the score allow for so many outputs
inline constexpr std::size_t kEnoughReruns = 4;  // after so many sound ones, only a higher score is run again

// Quantised values and indices.
inline constexpr double kFewestLevels = 8;  // of a quantiser; fewer are flags or classes
inline constexpr double kTieShare = 0.2;    // a quantiser that rounds in another direction moves half of its values
inline constexpr double kStepMargin = 2;    // a sample may miss the channels that use few levels
inline constexpr double kTieSteps = 1.5;
inline constexpr double kFlipsPerError = 10;  // a threshold moves a share of its values of about their relative error
inline constexpr double kFlipsPerNoisyFlip = 4;
inline constexpr std::uint64_t kMasksPerFlip = 8;

// Garbage. A sound operator can be very sensitive at a few elements, so the error must be spread over the part.
inline constexpr double kLeastGarbagePeak = 0.2, kTimesTheRest = 2;
inline constexpr double kUnrelated = 0.7;  // zeros give an error of 1, and other values of the same size 1.4
inline constexpr double kFewestWrong = 5, kLeastWrongShare = 0.15;
inline constexpr std::size_t kFewestParts = 4;
inline constexpr double kWorstOverMean = 4;  // the worst of many parts is worse than their mean

// Truncation loses half a unit in the last place on average.
inline constexpr double kDriftLimit = 0.35;
inline constexpr std::uint64_t kFewestForDrift = 256;
inline constexpr std::int64_t kFewestRowsForDrift = 16;  // a row shares the rounding of its factor, as in a softmax

// Sound operators that amplify.
inline constexpr double kNotableGrowth = 8, kLeastCancellation = 30, kSteepestSlope = 2;
inline constexpr double kUncoveredShare = 0.05;    // of the squared error
inline constexpr double kLeastLikeness = 0.5;      // a cosine
inline constexpr double kPeakOverAllowed = 3;      // the worst element of a sound output, over the allowed rms error
inline constexpr std::uint64_t kFewElements = 16;  // any error of so few looks like a gain

// Harm.
inline constexpr double kHealingDrop = 10;
inline constexpr double kTimesRounding = 3;     // what is no larger than so many roundings is taken for rounding
inline constexpr double kNormOverError = 0.05;  // a permutation changes the norm by less than this of the squared error
inline constexpr double kLostShare = 0.25;  // a quotient that an Inf zeroes matters if it could be this of the largest

inline constexpr std::size_t kMaxSuspects = 10;  // operators that an answer lists

// Following a run. A misfit is an error over the noise of its element; that of a sound one is 0.8 on average.
inline constexpr double kJitter = 0.75;  // of one rounding; even noise up to this is as large as that of rounding
inline constexpr double kMeanMisfit = 1.7, kPeakMisfit = 16,
                        kChanceMisfit = 2;     // the last is over the root of the count
inline constexpr double kLineSlack = 2;        // the score that one line of a sound tensor may have
inline constexpr double kNear = 0.35;          // the distance up to which two lines may be the same quantity
inline constexpr double kNearer = 1.001;       // a later value must be nearer by this factor to take an accusation over
inline constexpr double kLeastEvidence = 100;  // the squared misfits between two lanes, to tell which the run follows
inline constexpr double kLeastEffect = 1.0 / 32;     // of one rounding: what a fault must do to the results
inline constexpr double kLargestLoss = 0.9;          // that quantising may cause in one tensor
inline constexpr std::uint32_t kShortestPiece = 32;  // of a line
inline constexpr std::size_t kFewLines = 8;          // or one in so many
inline constexpr std::size_t kLongestStretch = 64;

// Patterns, in shares of the squared error that the operator added.
inline constexpr double kNearlyAll = 0.9, kMost = 0.6;
inline constexpr double kStandsOut = 8;  // times the squared error elsewhere
inline constexpr double kLeastErrorOfSwap = 0.2;

}  // namespace datadump::analysis
