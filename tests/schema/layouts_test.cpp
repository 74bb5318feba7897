// The schemas against positions and codes that were read from CANN's own headers.
#include <map>

#include "schema/driver.hpp"
#include "schema/plugin_abi.hpp"
#include "schema/queue_entries.hpp"
#include "schema/runtime_descriptor.hpp"
#include "tests/helpers/catch.hpp"

namespace datadump::test {
namespace {

using NonZeroBytes = std::map<std::size_t, int>;

template <class Entry>
NonZeroBytes non_zero_bytes(const Entry& entry) {
  const ddgen::Buffer bytes = *encode(entry);
  NonZeroBytes found;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] != std::byte{0}) found[i] = std::to_integer<int>(bytes[i]);
  }
  return found;
}

TEST_CASE("a dumped AI Core task differs in exactly two bits") {
  CHECK(non_zero_bytes(queue::AiCoreSqe{}).empty());
  CHECK(non_zero_bytes(queue::AiCoreSqe{.header = {.post_p = true}, .dump_marker = true}) ==
        NonZeroBytes{{1, 0x04}, {52, 0x01}});
}

TEST_CASE("the fields of an AI Core SQE are where the hardware reads them") {
  const queue::AiCoreSqe sqe{
      .header = {.l1_unlock = true, .ie = true, .rd_conds = true, .block_dim = 8, .stream_id = 2, .task_id = 3},
      .scheme = 3,
      .kernel_credit = 254,
      .ai_cache_enable = true,
      .wrr_ratio_read = 1,
      .mte_port_aw_outstanding = 1,
      .mte_port_ar_outstanding = 0x101,
      .qos = 9,
      .ai_cache_fm_flag = true,
      .stack_base = 5,
      .kernel_address = 0xAA0000000001,
      .argument_address = 6,
      .stack_code = 0x123};
  CHECK(non_zero_bytes(sqe) == NonZeroBytes{{0, 0x80},
                                            {1, 0x11},
                                            {2, 8},
                                            {4, 2},
                                            {6, 3},
                                            {12, 3},
                                            {14, 254},
                                            {16, 0x80},
                                            {17, 0x48},
                                            {18, 0x80},
                                            {19, 0x80},
                                            {20, 0x90},
                                            {21, 1},
                                            {24, 5},
                                            {32, 1},
                                            {37, 0xAA},
                                            {40, 6},
                                            {46, 0x30},
                                            {47, 0x12}});
}

TEST_CASE("a value too wide for its bit field is refused") {
  const auto encoded = encode(queue::AiCoreSqe{.kernel_address = std::uint64_t{1} << 48});
  REQUIRE_FALSE(encoded);
  CHECK(encoded.error().path() == "kernel_address");
}

TEST_CASE("the fields of an AICPU SQE are where the hardware reads them") {
  const queue::AicpuSqe sqe{.header = {.type = queue::SqeType::placeholder, .wr_cqe = true},
                            .pu_core_id = 1,
                            .callback_cq_id = 1,
                            .callback_group_id = 2,
                            .device_id = 3,
                            .stream_id = 4,
                            .event_id = 5,
                            .task_id = 6,
                            .func_ptr = 7,
                            .fn_data = 8,
                            .sub_topic_id = 9,
                            .topic_id = 1,
                            .group_id = queue::kAicpuTopicGroup,
                            .user_data_length = 10,
                            .destination_pid = 12};
  CHECK(non_zero_bytes(sqe) == NonZeroBytes{{0, 3},
                                            {1, 0x08},
                                            {8, 2},
                                            {16, 1},
                                            {18, 2},
                                            {20, 3},
                                            {22, 4},
                                            {24, 5},
                                            {26, 1},
                                            {28, 6},
                                            {30, 22},
                                            {32, 7},
                                            {40, 8},
                                            {56, 9},
                                            {57, 0x10},
                                            {58, 11 << 2},
                                            {59, 10},
                                            {60, 12}});
}

TEST_CASE("reports and finishes have the driver's layout") {
  const queue::Report report{.eop = true,
                             .cq_id = 0x123,
                             .stream_id = 1,
                             .task_id = 2,
                             .sq_id = 3,
                             .sq_head = 4,
                             .sequence_id = 5,
                             .is_block = 6,
                             .type = queue::ReportType::datadump,
                             .event_id = 7,
                             .func_ptr = 8,
                             .fn_data = 9};
  CHECK(
      non_zero_bytes(report) ==
      NonZeroBytes{
          {0, 0x38}, {1, 0x12}, {2, 1}, {4, 2}, {6, 3}, {8, 4}, {10, 5}, {12, 6}, {13, 1}, {14, 7}, {16, 8}, {24, 9}});
  const queue::Finish finish{
      .stream_id = 1, .record_id = 2, .task_id = 3, .group_id = 4, .subtype = queue::SqeSubtype::datadump, .result = 5};
  CHECK(non_zero_bytes(finish) == NonZeroBytes{{4, 15}, {8, 1}, {10, 2}, {12, 3}, {14, 4}, {16, 23}, {20, 5}});
}

TEST_CASE("the ABI and driver structs have CANN's offsets") {
  using Sizes = std::vector<std::size_t>;
  using abi::KernelRequest;
  using abi::PluginApi;
  using abi::RuntimeHooks;
  CHECK(Sizes{RuntimeHooks::size_in_revision(1), RuntimeHooks::size_in_revision(2),
              RuntimeHooks::size_in_revision(3)} == Sizes{80, 80, 88});
  CHECK(Sizes{PluginApi::size_in_revision(1), PluginApi::size_in_revision(2), PluginApi::size_in_revision(3)} ==
        Sizes{32, 48, 64});
  CHECK(Sizes{offsetof(RuntimeHooks, reserve_group_id), offsetof(RuntimeHooks, create_completion_event),
              offsetof(RuntimeHooks, set_stream_error), offsetof(RuntimeHooks, monitor_thread_exit),
              offsetof(RuntimeHooks, is_process_exiting)} == Sizes{16, 32, 48, 64, 72});
  CHECK(Sizes{offsetof(PluginApi, prepare_kernel), offsetof(PluginApi, stream_destroyed),
              offsetof(PluginApi, load_dump_info),
              offsetof(PluginApi, monitor_execution_timeout)} == Sizes{8, 24, 40, 56});
  CHECK(Sizes{offsetof(KernelRequest, stream_id), offsetof(KernelRequest, so_name), offsetof(KernelRequest, op_type),
              offsetof(KernelRequest, args_size), offsetof(KernelRequest, so_name_offset),
              offsetof(abi::PreparedKernel, event_id), offsetof(abi::PreparedKernel, func_ptr),
              offsetof(abi::DumpInfoRequest, length)} == Sizes{20, 32, 48, 64, 80, 12, 32, 24});
  CHECK(Sizes{offsetof(hal::AllocateInput, cqe_depth), offsetof(hal::AllocateInput, group_id),
              offsetof(hal::AllocateInput, ext_info), offsetof(hal::AllocateOutput, cq_id),
              offsetof(hal::WaitInput, group_id), offsetof(hal::WaitInput, timeout_ms),
              offsetof(hal::ReportsOutput, reports), offsetof(hal::SlotOutput, command),
              offsetof(hal::SendInput, report_count),
              offsetof(hal::ReleaseInput, count)} == Sizes{20, 24, 64, 4, 4, 12, 8, 8, 16, 12});
  CHECK(Sizes{offsetof(info::wire::RuntimeDescriptor, shape), offsetof(info::wire::RuntimeDescriptor, original_shape),
              offsetof(info::wire::RuntimeDescriptor, size)} == Sizes{24, 288, 568});
}

TEST_CASE("every status has its runtime error code") {
  const std::vector<std::uint32_t> codes{0,          0x07110001, 0x0711000E, 0x0711000D, 0x07020010, 0x07080003,
                                         0x0708000A, 0x0715002A, 0x07180001, 0x07110001, 0x070D0001, 0x070D0005,
                                         0x07110001, 0x070D0004, 0x070D0004, 0x070D0004};
  for (std::uint32_t status = 0; status < codes.size(); ++status) {
    CHECK(static_cast<std::uint32_t>(to_runtime_error(static_cast<Status>(status))) == codes[status]);
  }
  CHECK(to_runtime_error(static_cast<Status>(9999)) == RuntimeError::aicpu_internal_error);
  CHECK(describe(to_runtime_error(Status::datadump_open_file_failed))->public_code == 107010U);
}

TEST_CASE("a hook turns runtime errors into five statuses") {
  const std::map<std::uint32_t, Status> special{{0, Status::ok},
                                                {0x0711000E, Status::no_memory},
                                                {0x0711000D, Status::not_supported},
                                                {0x07110001, Status::invalid_param},
                                                {0x07030001, Status::invalid_param}};
  for (const RuntimeErrorRow& row : kRuntimeErrorRows) {
    const auto found = special.find(static_cast<std::uint32_t>(row.value));
    CHECK(to_status(row.value) == (found == special.end() ? Status::runtime_error : found->second));
  }
  CHECK(to_status(static_cast<RuntimeError>(1)) == Status::runtime_error);
}

}  // namespace
}  // namespace datadump::test
