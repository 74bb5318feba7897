// The readers of dumps, and what is computed from whatever they accept.
#include <stdexcept>
#include <tuple>

#include "runtime/analysis/blame/compare.hpp"
#include "runtime/analysis/blame/scan.hpp"
#include "runtime/format/mapping_csv.hpp"
#include "runtime/format/pack.hpp"
#include "runtime/store/import/joining.hpp"
#include "runtime/store/names.hpp"
#include "runtime/tensor/npy.hpp"
#include "tests/fuzz/target.hpp"

namespace datadump::fuzz {
namespace {

// Whatever a file holds, it agrees with itself.
void analyse_run(const store::Run& run) {
  std::ignore = analysis::scan(run);
  const auto comparison = analysis::compare(run, run, {.criteria = {.with_distribution = true}});
  if (comparison.first_mismatch) throw std::logic_error(comparison.rows[*comparison.first_mismatch].judgement.reason);
}

void analyse_file(Bytes input, const std::string& name) {
  if (const auto run = store::open_run(file_holding(input, name))) analyse_run(*run);
}

const Target kDumpFiles("dump_files", {"convert/classic", "convert/nano", "compare/golden/run"},
                        [](Bytes input) { analyse_file(input, "Op.a.1.1.1"); });

const Target kOverflowRecords("overflow_records",
                              {"convert/classic/Opdebug.Node_OpDebug.0.2.1700000000000900",
                               "convert/classic/Opdebug.Node_OpDebug.1.2.1700000000000901"},
                              [](Bytes input) { analyse_file(input, "Opdebug.Node_OpDebug.1.1.1"); });

// Mutations would only ever fail the hashes. So the frames are made anew for whatever lies between them.
Buffer with_frames_renewed(Bytes input) {
  Buffer bytes(input.begin(), input.end());
  for (std::size_t at = 0; at + pack::kFrameSize <= bytes.size(); ++at) {
    const auto frame = pack::RecordFrame::parse(input.subspan(at, pack::kFrameSize));
    if (!frame || frame->entry_size() > bytes.size() - at - pack::kFrameSize) continue;
    const auto renewed = pack::frame_for(input.subspan(at + pack::kFrameSize, frame->entry_size()), at);
    std::ranges::copy(*renewed, &bytes[at]);
  }
  return bytes;
}

const Target kPacks("packs", {"pack/version-1"}, [](Bytes input) {
  analyse_file(input, "a.ddpack");
  const auto path = file_holding(with_frames_renewed(input), "a.ddpack");
  if (const auto run = store::open_run(path)) analyse_run(*run);
  if (const auto run = store::open_run(path, {.can_skip = analysis::can_skip})) std::ignore = analysis::scan(*run);
});

const Target kNpyFiles("npy_files", {"convert/expected"}, [](Bytes input) {
  std::ignore = read_npy(file_holding(input, "a.npy"));
  analyse_file(input, "a.npy");
});

// A view with strides of 0 may have far more elements than its file has bytes, and reading them all shows nothing new.
void analyse_container(Bytes input, const std::string& name) {
  constexpr std::uint64_t kMostRead = 1 << 20;
  const auto run = store::open_run(file_holding(input, name));
  const auto is_large = [](const store::Dump& dump) {
    return !dump.tensors.empty() && dump.tensors[0].size > kMostRead;
  };
  if (run && std::ranges::none_of(run->dumps, is_large)) analyse_run(*run);
}

const Target kTorchFiles("torch_files",
                         {"msprobe/containers/legacy.pt", "msprobe/containers/nested.pt",
                          "msprobe/containers/float8.pt", "msprobe/containers/parameter.pt"},
                         [](Bytes input) { analyse_container(input, "a.pt"); });

const Target kNpzFiles("npz_files", {"msprobe/containers/deflated.npz", "msprobe/containers/stored.npz"},
                       [](Bytes input) { analyse_container(input, "a.npz"); });

const Target kSafetensors("safetensors", {"msprobe/containers/tensors.safetensors"},
                          [](Bytes input) { analyse_container(input, "a.safetensors"); });

const Target kMsprobeDumps("msprobe_dumps", {"store/dump.json"}, [](Bytes input) {
  analyse_file(input, "dump.json");
  if (const auto run = store::open_run(file_holding(input, "dump.json"), {.can_skip = analysis::can_skip}))
    std::ignore = analysis::scan(*run);
});

const Target kMsprobeValues("msprobe_values", {"store/debug.json"},
                            [](Bytes input) { analyse_file(input, "debug.json"); });

const Target kShardIndexes("shard_indexes", {"store/model.safetensors.index.json"},
                           [](Bytes input) { analyse_container(input, "model.safetensors.index.json"); });

// Mutations of a zip archive's pickle only ever fail its CRC. A legacy file has none.
const Target kPickles("pickles", {"store/objects.pt"}, [](Bytes input) { analyse_container(input, "a.pt"); });

const Target kStatisticsFiles("statistics_files", {"store/statistic.csv"},
                              [](Bytes input) { analyse_file(input, "statistic.csv"); });

// The rows of a mapping.csv give names to files.
const Target kNames("names", {"compare/classic/run_a/mapping.csv", "store/mapping.csv"}, [](Bytes input) {
  for (const auto& [directory, name] : parse_mapping(text_of(input))) {
    std::ignore = store::parse_dump_name(name);
    std::ignore = store::parse_tensor_name(name);
    std::ignore = store::parse_place("/", directory, name.size() % 2 == 0);
  }
});

// The input is the attribute of two slices that are otherwise sound.
const Target kSlices("slices", {"store/slicing.json"}, [](Bytes input) {
  auto run =
      store::open_run(DATADUMP_SOURCE_ROOT "/tests/vectors/compare/golden/run/MatMul.fc_0_MatMul.2.1.1700000000000002");
  run->dumps[0].attributes = {{"", std::string(text_of(input))}};
  run->dumps[0].thread_id = 0;
  run->dumps.emplace_back(store::Dump(run->dumps[0])).thread_id = 1;
  store::join_slices(run->dumps, run->notes);
  analyse_run(*run);
});

const Target kGraphs("graphs", {"compare/golden/graph.json"}, [](Bytes input) {
  static const auto kRun = store::open_run(DATADUMP_SOURCE_ROOT "/tests/vectors/compare/golden/run");
  static const auto kGolden = store::open_run(DATADUMP_SOURCE_ROOT "/tests/vectors/compare/golden/npy");
  if (const auto graph = analysis::Graph::parse(text_of(input)))
    std::ignore = analysis::compare(*kRun, *kGolden, {.graph = &*graph});
});

}  // namespace
}  // namespace datadump::fuzz
