// Every kind of address, and every way for one to be wrong.
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/capture/probe.hpp"
#include "schema/runtime_descriptor.hpp"
#include "schema/tensor_file.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/models.hpp"
#include "tools/simulator/device/device_memory.hpp"

namespace datadump::test {
namespace {

using info::AddressType;

const auto kPage = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));

// 300 readable pages, then one that is not.
class Cliff {
 public:
  enum class Kind { unmapped, forbidden, beyond_file };

  explicit Cliff(Kind kind) {
    const int file = ::memfd_create("cliff", 0);
    REQUIRE(::ftruncate(file, static_cast<off_t>(kind == Kind::beyond_file ? size() : size() + kPage)) == 0);
    start_ = address_of(::mmap(nullptr, size() + kPage, PROT_READ, MAP_SHARED, file, 0));
    ::close(file);
    if (kind == Kind::unmapped) ::munmap(pointer_to<void>(edge()), kPage);
    if (kind == Kind::forbidden) ::mprotect(pointer_to<void>(edge()), kPage, PROT_NONE);
  }
  Cliff(const Cliff&) = delete;
  Cliff& operator=(const Cliff&) = delete;
  ~Cliff() { ::munmap(pointer_to<void>(start_), size()); }

  static std::uint64_t size() { return 300 * kPage; }
  [[nodiscard]] std::uint64_t start() const { return start_; }
  [[nodiscard]] std::uint64_t edge() const { return start_ + size(); }

 private:
  std::uint64_t start_;
};

// Takes the one file that has been dumped.
info::TensorFile take_dump() {
  const auto path = std::filesystem::path("dump") / kFileName;
  const Buffer bytes = read_file(path);
  std::filesystem::remove(path);
  return info::TensorFile::parse(bytes)->to_value();
}

info::Output through(const std::uint64_t& slot, AddressType type, std::uint64_t size = 0) {
  return output(address_of(&slot), size, DataType::float16, type);
}

TEST_CASE("both probes find the exact edge of readable memory") {
  const Cliff cliff(GENERATE(Cliff::Kind::unmapped, Cliff::Kind::forbidden, Cliff::Kind::beyond_file));
  for (const auto can_read : {capture::process_can_read, capture::process_can_read_each_page}) {
    CHECK(can_read(cliff.start() + 1, Cliff::size() - 1));
    CHECK(can_read(cliff.edge() - 1, 1));
    CHECK_FALSE(can_read(cliff.start() + 1, Cliff::size()));
    CHECK_FALSE(can_read(cliff.edge(), 1));
    CHECK_FALSE(can_read(8, 8));
    CHECK_FALSE(can_read(std::uint64_t{1} << 63, 8));
  }
}

TEST_CASE("one bad page in a large range of anonymous memory is found") {
  constexpr int kInstallGuard = 102;  // of madvise, from Linux 6.13 on
  const std::uint64_t size = 5000 * kPage;
  const std::uint64_t start =
      address_of(::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::fill_n(pointer_to<char>(start), size, 1);
  REQUIRE(capture::process_can_read(start + 1, size - 1));
  const std::uint64_t bad = start + GENERATE(300, 4500, 4999) * kPage;
  const int kind = GENERATE(0, 1, 2);
  void* page = pointer_to<void>(bad);
  if (kind == 0) ::munmap(page, kPage);
  if (kind == 1) ::mprotect(page, kPage, PROT_NONE);
  if (kind == 2) ::madvise(page, kPage, kInstallGuard);
  CHECK(capture::process_can_read(start, bad - start));
  CHECK(capture::process_can_read(start, bad - start + 1) == capture::process_can_read_each_page(bad, 1));
  CHECK((kind == 2 || !capture::process_can_read(start, size)));
  ::munmap(pointer_to<void>(start), size);
}

TEST_CASE("an unreadable tensor is an invalid address, not a crash, and leaves no file") {
  const auto data = GENERATE(info::DumpData::tensor, info::DumpData::stats);
  DumperRig rig;
  const Cliff cliff(GENERATE(Cliff::Kind::forbidden, Cliff::Kind::beyond_file));
  using Range = std::pair<std::uint64_t, std::uint64_t>;
  for (const Range& range : {Range{cliff.start(), Cliff::size() + 1},
                             {cliff.edge(), 1},
                             {0, 4},
                             {16, 4},
                             {cliff.edge() - 4, std::uint64_t{1} << 63},
                             {UINT64_MAX - 3, 4}}) {
    rig.load(load_of({op({output(bytes_of("good")), output(range.first, range.second)})}, data));
    const Outcome outcome = rig.dump();
    CHECK(outcome.status() == Status::datadump_address_invalid);
    CHECK(outcome.reason().starts_with("cannot dump add (task 1 of stream 2): output 1: cannot read"));
    CHECK(files_under(".").empty());
  }
}

TEST_CASE("an unreadable step counter, address slot or dump info is an invalid address") {
  DumperRig rig;
  const Cliff cliff(Cliff::Kind::forbidden);
  info::DumpInfo message = load_of({op({})});
  message.model.step_id_address = cliff.edge() - 4;
  rig.load(message);
  CHECK(rig.dump().status() == Status::datadump_address_invalid);
  rig.load(load_of({op({output(cliff.edge(), 4, DataType::uint8, AddressType::traditional)})}));
  CHECK(rig.dump().status() == Status::datadump_address_invalid);
  CHECK(rig.dumper.apply(cliff.edge() - 8, 64).status() == Status::datadump_address_invalid);
}

TEST_CASE("an empty tensor is dumped whatever its address") {
  DumperRig rig;
  rig.load(load_of({op({output(0, 0), output(16, 0, DataType::float32)})}, info::DumpData::stats));
  REQUIRE(rig.dump());
  CHECK(read_text(fmt::format("dump/{}.csv", kFileName))
            .ends_with("Output,0,0,DT_UINT8,ND,,,,,0,0,0,0\nOutput,1,0,DT_FLOAT,ND,,,,,0,0,0,0\n"));
}

TEST_CASE("a traditional address is followed anew at each dump, and the head says where it led") {
  DumperRig rig;
  std::uint64_t slot = 0;
  rig.load(load_of({op({through(slot, AddressType::traditional, 4), output(bytes_of("raw"))})}));
  for (const std::string_view data : {"abcd", "wxyz"}) {
    slot = address_of(data.data());
    REQUIRE(rig.dump());
    const info::TensorFile file = take_dump();
    CHECK(text_of(file.payload) == std::string(data) + "raw");
    CHECK(file.head.outputs->at(0).address_type == AddressType::raw);
    CHECK(file.head.outputs->at(0).region == info::Region{slot, 0, 4});
  }
  slot = 0;  // an optional tensor that is absent
  REQUIRE(rig.dump());
  const info::TensorFile file = take_dump();
  CHECK(file.head.outputs->at(0).region.size == 0);
  CHECK(text_of(file.payload) == "raw");
}

TEST_CASE("a NOTILING tensor has the shape and size of its descriptor at each dump") {
  DumperRig rig;
  constexpr std::string_view kData = "aabbccddeeff";
  Buffer descriptor(sizeof(info::wire::RuntimeDescriptor));
  const std::uint64_t slot = address_of(descriptor.data());
  rig.load(load_of({op({through(slot, AddressType::notiling, 9999)})}));
  const auto dump_with = [&](DataType type, const info::Dimensions& shape) {
    REQUIRE(encode_into(descriptor, info::RuntimeDescriptor{.data_address = address_of(kData.data()),
                                                            .data_type = static_cast<std::int64_t>(type),
                                                            .shape = shape,
                                                            .original_shape = {1, {6}}}));
    return rig.dump().status();
  };

  REQUIRE(dump_with(DataType::float16, {2, {2, 3}}) == Status::ok);
  info::TensorFile file = take_dump();
  CHECK(text_of(file.payload) == kData);
  CHECK(file.head.outputs->at(0).shape == Shape{2, 3});
  CHECK(file.head.outputs->at(0).original_shape == Shape{6});

  REQUIRE(dump_with(DataType::float16, {2, {0, 3}}) == Status::ok);
  file = take_dump();
  CHECK(file.payload.empty());
  CHECK(file.head.outputs->at(0).shape == Shape{0, 3});

  CHECK(dump_with(DataType::string, {1, {1}}) == Status::datadump_tensor_invalid);
  CHECK(dump_with(DataType::float16, {2, {INT64_MAX, 4}}) == Status::datadump_tensor_invalid);
  CHECK(dump_with(DataType::float16, {1, {-1}}) == Status::datadump_tensor_invalid);
  descriptor[offsetof(info::wire::RuntimeDescriptor, shape)] = std::byte{33};
  CHECK(rig.dump().reason().ends_with("shape.rank at byte 24: 33 is not in 0..32"));
}

TEST_CASE("NANO addresses count from the host's bases") {
  DumperRig rig;
  const auto nano = [](AddressType type, std::uint64_t offset) { return output(offset, 2, DataType::uint8, type); };
  const Buffer blob = *encode(load_of(
      {op({nano(AddressType::nano_io, 0), nano(AddressType::nano_weight, 1), nano(AddressType::nano_work, 2)})}));
  REQUIRE(rig.apply(blob, capture::NanoBases{address_of("io"), address_of("weight"), address_of("work")}));
  REQUIRE(rig.dump());
  CHECK(text_of(take_dump().payload) == "ioeirk");
  REQUIRE(rig.apply(blob, capture::NanoBases{address_of("io"), 0, 0}));
  CHECK(rig.dump().status() == Status::datadump_address_invalid);
}

TEST_CASE("memory that only the device can read is copied in pieces, beside memory that the process can") {
  DumperRig rig({.memory = std::make_shared<capture::ProcessMemory>(softdev::DeviceMemory::read)});
  std::string data(2'500'000, '\1');
  data.back() = '\7';
  const softdev::DeviceMemory device(bytes_of(data));
  const info::Op both = op({output(bytes_of("host")), output(device.address(), data.size())});

  rig.load(load_of({both}));
  REQUIRE(rig.dump());
  CHECK((text_of(take_dump().payload) == "host" + data));
  rig.load(load_of({both}, info::DumpData::stats));
  REQUIRE(rig.dump());
  CHECK(read_text(fmt::format("dump/{}.csv", kFileName)).ends_with(",7,1,1,2500000,0,0,0\n"));
  CHECK(files_under("dump").size() == 1);

  rig.load(load_of({op({output(device.address(), data.size() + 1)})}));
  CHECK(rig.dump().status() == Status::datadump_address_invalid);
}

}  // namespace
}  // namespace datadump::test
