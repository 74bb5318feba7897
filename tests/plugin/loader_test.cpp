#include "plugin/loader.hpp"

#include "tests/helpers/catch.hpp"
#include "tests/helpers/models.hpp"

namespace datadump::test {
namespace {

struct LoaderRig {
  LoaderRig(std::string plugin_mode, unsigned revision, const std::string& library = built("tests/libodd_plugin.so"))
      : mode(std::move(plugin_mode)), loader({.runtime_data = mode.data()}, {library, revision, log.log()}) {}

  // The plugin answers the start and the load with these statuses.
  RuntimeError load(Status start = Status::ok, Status load = Status::datadump_parse_failed) {
    return loader.load_dump_info("", static_cast<std::uint32_t>(load), abi::LoadFlag::standard,
                                 plugin::Context{static_cast<std::uint32_t>(start)});
  }

  std::string mode;
  LogRecorder log;
  plugin::Loader loader;
};

TEST_CASE("the loader returns the generated code for what the plugin says") {
  LoaderRig rig("revision 2", 2);
  CHECK(rig.load(Status::ok, Status::datadump_parse_failed) == RuntimeError::invalid_value);
  CHECK(rig.load(Status::ok, Status::datadump_address_invalid) == RuntimeError::datadump_address);
  CHECK(rig.load(Status::ok, static_cast<Status>(999)) == RuntimeError::aicpu_internal_error);
  CHECK(rig.load(Status::runtime_error, Status::no_memory) == RuntimeError::drv_err);
  rig.loader.set_execute_timeout(5);  // beyond this table's end, so not called
  rig.loader.monitor_execution_timeout();
}

TEST_CASE("the loader refuses bad arguments and flags with a logged reason, before it opens anything") {
  LoaderRig rig("", 3, "absent.so");
  const plugin::Context context;
  CHECK(rig.loader.load_dump_info(nullptr, 8, abi::LoadFlag::standard, context) == RuntimeError::invalid_value);
  CHECK(rig.loader.load_dump_info("", 0, abi::LoadFlag::standard, context) == RuntimeError::invalid_value);
  CHECK(rig.loader.load_dump_info("", 1, static_cast<abi::LoadFlag>(2), context) == RuntimeError::invalid_value);
  CHECK(rig.loader.load_dump_info("", 1, static_cast<abi::LoadFlag>(8), context) == RuntimeError::feature_not_support);
  CHECK(rig.loader.load_dump_info("", 1, abi::LoadFlag::standard, std::nullopt) == RuntimeError::context_null);
  CHECK(rig.log.has("dump info flag 2 is unknown"));
  CHECK(rig.log.has("dump info flag 8 is not for this plugin"));
  CHECK_FALSE(rig.log.has("absent.so"));
}

TEST_CASE("a plugin that is missing or has a bad table makes the feature unsupported for good") {
  const auto fault = GENERATE(table<std::string, std::string, std::string>({
      {"", "tests/absent.so", "cannot open shared object file"},
      {"", "tools/simulator/demo/libdemo_kernels.so", "undefined symbol: RuntimeThreadAicpuGetPluginApi"},
      {"refusing", "tests/libodd_plugin.so", "it gave no table (status 2)"},
      {"revision 2", "tests/libodd_plugin.so", "its table has 48 bytes, and ABI revision 3 needs 64"},
      {"null entries", "tests/libodd_plugin.so", "in its table, set_execute_timeout is null"},
  }));
  LoaderRig rig(std::get<0>(fault), 3, built(std::get<1>(fault)));
  abi::PreparedKernel prepared;
  CHECK(rig.load() == RuntimeError::feature_not_support);
  CHECK(rig.log.has(std::get<2>(fault)));
  CHECK(rig.loader.prepare_kernel({}, prepared) == RuntimeError::feature_not_support);
  CHECK(rig.log.has("was refused earlier"));
}

TEST_CASE("a host of revision 1 has no dumps, and no host takes a half-prepared kernel") {
  LoaderRig rig("null entries", 1);
  abi::PreparedKernel prepared;
  CHECK(rig.load() == RuntimeError::feature_not_support);
  CHECK(rig.loader.prepare_kernel({}, prepared) == RuntimeError::aicpu_internal_error);
  CHECK(rig.log.has("event_handle is null"));
}

}  // namespace
}  // namespace datadump::test
