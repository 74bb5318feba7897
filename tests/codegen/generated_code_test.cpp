#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string>

#include <nlohmann/json.hpp>

#include "schema/ddgen_exact.hpp"
#include "tests/codegen/messages.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/test_host.hpp"

namespace {

using datadump::test::read_file;

ddgen::Buffer bytes_of(std::initializer_list<int> numbers) {
  ddgen::Buffer bytes;
  for (const int number : numbers) bytes.push_back(static_cast<std::byte>(number));
  return bytes;
}

// What a parser made of a fixture, in the words of the manifest.
template <class Message>
nlohmann::json outcome(const ddgen::Buffer& bytes) {
  const auto view = Message::parse(bytes);
  if (view) return {{"valid", true}, {"error", nullptr}, {"path", nullptr}, {"offset", nullptr}};
  const ddgen::Error& error = view.error();
  return {{"valid", false}, {"error", name(error.kind())}, {"path", error.path()}, {"offset", error.offset()}};
}

void check_fixtures(const std::string& message, nlohmann::json (*parse)(const ddgen::Buffer&)) {
  const auto directory = std::filesystem::path(kFixtureDirectory) / message;
  auto manifest = nlohmann::json::parse(std::ifstream(directory / "manifest.json"));
  REQUIRE(manifest.size() >= 3);
  for (nlohmann::json& expected : manifest) {
    const std::string file = expected["file"];
    for (const char* key : {"file", "name", "values"}) expected.erase(key);
    INFO(message << ": " << file);
    CHECK(parse(read_file(directory / file)).dump() == expected.dump());
  }
}

features::Scalars valid_scalars() { return {.grid = {{{1, 2}, {3, 4}}}}; }

}  // namespace

TEST_CASE("every parser gives each of its fixtures the result that the manifest states") {
  const auto check = []<class Message>(const char* message) { check_fixtures(message, outcome<Message>); };
  for_each_message(check);
  for_each_protobuf_message(check);
}

TEST_CASE("the plugin loads each valid variant of a dump info that it loads, and no invalid one") {
  datadump::test::TestHost host;
  REQUIRE(host.connect() == datadump::Status::ok);
  const auto directory = std::filesystem::path(kFixtureDirectory) / "varied";
  for (const nlohmann::json& fixture : nlohmann::json::parse(std::ifstream(directory / "manifest.json"))) {
    const std::string file = fixture["file"];
    INFO(file);
    CHECK((host.load(read_file(directory / file)) == datadump::Status::ok) == fixture["valid"]);
  }
}

TEST_CASE("views find tags in any order, and tell an absent one from an empty one") {
  const auto bytes = bytes_of({0, 12, 3, 1, 'a', 1, 1, 0, 4, 0, 3, 2, 'b', 'c', 0xEE});
  const auto strict = features::Strict::parse(bytes);
  REQUIRE(strict);
  CHECK(strict->mode() == features::Shade::dark);
  CHECK(std::vector(strict->notes().begin(), strict->notes().end()) == std::vector<std::string_view>{"a", "bc"});
  CHECK(strict->has_label());
  CHECK(strict->label().empty());
  CHECK_FALSE(strict->lamp().has_value());
  CHECK(strict->raw_mode().data() == &bytes[5]);
}

TEST_CASE("the encoder refuses a value that is too large for its place") {
  auto scalars = valid_scalars();
  scalars.hops = 64;
  CHECK(encode(scalars).error().message() == "hops at byte 8: 64 is above the limit of 63");

  const features::Lists lists{.names = {"a", std::string(256, 'b')}};
  CHECK(encode(lists).error().message() == "names[1] at byte 6: 256 is above the limit of 255");
}

TEST_CASE("the encoder refuses lists and texts that it could not write as they are") {
  const auto refusal = [](const features::Sheet& sheet) { return encode(sheet).error().message(); };
  CHECK(refusal({.extents = {1, 2}, .corners = {{}}}) == "corners at byte 0: has a length of 1, but extents of 2");
  CHECK(refusal({.labels = {{}, {}, {}}}) == "labels at byte 19: 3 is above the limit of 2");
  CHECK(refusal({.labels = {{.text = "sixsix"}}}) == "labels[0].text at byte 20: 6 is above the limit of 5");
  CHECK(refusal({.codes = {"", std::string(1, '\0')}}) == "codes[1] at byte 36: a NUL would end the text early");
}

TEST_CASE("the encoder refuses what the parser would, with the parser's error") {
  auto scalars = valid_scalars();
  scalars.corners[1].y = 6;
  CHECK(encode(scalars).error().message() == "corners[1].y at byte 40: 6 is not in -5..5|100");
  CHECK(encode(features::Strict{}).error().message() == "notes at byte 2: a required tag is missing");
}

TEST_CASE("encode_into refuses every buffer that is too small, and writes nothing past its end") {
  for_each_message([]<class Message>(const char* message) {
    INFO(message);
    const auto blob = read_file(std::filesystem::path(kFixtureDirectory) / message / "valid-full.bin");
    const Message value = Message::parse(blob)->to_value();
    const ddgen::Buffer untouched(blob.size() + 8, std::byte{7});
    ddgen::Buffer buffer = untouched;
    for (std::size_t size = 0; size < blob.size(); ++size) {
      REQUIRE(encode_into(std::span(buffer).first(size), value).error().kind() == ddgen::ErrorKind::no_room);
      REQUIRE(std::ranges::equal(std::span(buffer).subspan(size), std::span(untouched).subspan(size)));
    }
    buffer.resize(*encode_into(buffer, value));
    CHECK(buffer == blob);
  });
}

TEST_CASE("forwarded frames are written before the tag that must be last") {
  const features::Loose loose{.start = 1, .samples = {{}}, .forwarded = bytes_of({0, 5, 0, 77, 9, 0, 0, 0})};
  CHECK(*encode(loose) ==
        bytes_of({0, 6, 0, 1, 0, 1, 0, 0, 0, 5, 0, 2, 0, 0, 0, 0, 0, 5, 0, 77, 9, 0, 0, 0, 0, 4, 0, 4}));
}

TEST_CASE("a union is a variant, whose view has an accessor for each alternative") {
  using namespace datadump::queue;
  const auto sqe = Sqe::parse(*encode(Sqe{.header = {.type = SqeType::placeholder}, .task = AicpuTask{.fn_data = 7}}));
  REQUIRE(sqe);
  CHECK_FALSE(sqe->ai_core());
  CHECK(sqe->aicpu()->fn_data() == 7);
  CHECK(std::get<AicpuTask::View>(sqe->task()).raw().size() == 56);
  CHECK(AicpuSqe::parse(sqe->raw())->fn_data() == 7);
  CHECK(AiCoreSqe::parse(sqe->raw()).error().message() == "at byte 0: check is_ai_core fails");
  CHECK(encode(Sqe{.task = AicpuTask{}}).error().message() == "aicpu at byte 8: 0 does not select this alternative");
}

TEST_CASE("what is parsed from a temporary keeps its bytes") {
  const auto sheet = *features::Sheet::parse(*encode(features::Sheet{.labels = {{.text = "kept"}}}));
  const auto parcel = parcels::Parcel::parse(*encode(parcels::Parcel{.content = sheet.raw()}));
  const ddgen::Buffer takes_freed_memory(sheet.raw().size(), std::byte{0xFF});
  CHECK(sheet.labels()[0].text() == "kept");
  CHECK(std::ranges::equal(parcel->content, sheet.raw()));
}

TEST_CASE("a frame is written with the flags of its tag, unless a kept entry has its own") {
  netlink::LinkTags::InfoTag info{.value = {.kind = "v"}};
  const auto type_field = [&] { return std::to_integer<int>((*encode(netlink::Link{.attributes = {info}}))[19]); };
  CHECK(type_field() == 0x80);
  info.flags.nested = false;
  CHECK(type_field() == 0);
}

TEST_CASE("a length that shares its word is refused above its own width") {
  const lldp::Tlv frame{.tag = 1, .value = ddgen::Buffer(512)};
  CHECK(encode(frame).error().message() == "at byte 0: 512 is above the limit of 511");
}

TEST_CASE("a count may stand apart from its lists, and a length may be in units") {
  const measures::Table table{.names = {"a"}, .points = {{.x = -1}}, .marks = {7}, .tail = {"z"}, .end = 9};
  CHECK(*encode(table) == bytes_of({0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 1, 'a', 0xFF, 0, 7, 0, 0, 'z', 0, 9}));
  CHECK(measures::Table::parse(*encode(table))->end() == 9);
  CHECK(encode(measures::Table{.names = {"a"}}).error().kind() == ddgen::ErrorKind::unequal_counts);

  CHECK(*encode(measures::Option{.tag = 1, .value = ddgen::Buffer(6)}) == bytes_of({1, 1, 0, 0, 0, 0, 0, 0}));
  CHECK(encode(measures::Option{.value = ddgen::Buffer(5)}).error().message() ==
        "at byte 1: a length of 7 is not a multiple of 8");
}

TEST_CASE("a signed bit field has both ends of its range, and no more") {
  measures::Jump jump{.offset = -2048, .step = -3, .sign = -1, .mode = -4, .target = INT64_MIN};
  CHECK(measures::Jump::parse(*encode(jump))->to_value() == jump);
  jump.offset = -2049;
  CHECK(encode(jump).error().message() == "offset at byte 0: -2049 is below the limit of -2048");
  jump.offset = 2048;
  CHECK(encode(jump).error().message() == "offset at byte 0: 2048 is above the limit of 2047");
}

// The same as in c_user.c.
TEST_CASE("a setter changes its own bits, and leaves reserved ones") {
  using namespace datadump::queue;
  for (const int filler : {0x00, 0xFF}) {
    ddgen::Buffer slot(64, static_cast<std::byte>(filler));
    ddgen::Buffer marked = slot;
    marked[1] ^= std::byte{0x04};
    marked[52] ^= std::byte{0x01};
    REQUIRE(SqeHeader::set_post_p(slot, filler == 0));
    REQUIRE(AiCoreSqe::set_dump_marker(slot, filler == 0));
    CHECK(slot == marked);
  }
  ddgen::Buffer jump(16, std::byte{0xAA});
  REQUIRE(measures::Jump::set_step(jump, -3));
  REQUIRE(measures::Jump::set_scale(jump, 1.5F));
  CHECK(jump == bytes_of({0xAA, 0xAB, 0xDA, 0xAA, 0xAA, 0xAA, 0xAA, 0xAA, 0xAA, 0xAA, 0xAA, 0xAA, 0x3F, 0xC0, 0, 0}));
}

TEST_CASE("a setter refuses what its field cannot hold, and then writes nothing") {
  using namespace datadump;
  const ddgen::Buffer before(64, std::byte{0xAA});
  ddgen::Buffer bytes = before;
  CHECK(queue::AiCoreSqe::set_qos(bytes, 16).error().message() == "qos at byte 20: 16 is above the limit of 15");
  CHECK(measures::Jump::set_step(bytes, -4).error().message() == "step at byte 0: -4 is not in -3..9");
  CHECK(info::Op::set_task_type(bytes, info::TaskType{9}).error().message() ==
        "task_type at byte 12: 9 is not a TaskType");
  CHECK(queue::AiCoreSqe::set_dump_marker(std::span(bytes).first(55), true).error().message() ==
        "at byte 0: needs 56 bytes but has 55");
  CHECK(bytes == before);
}

#ifdef __SIZEOF_INT128__
TEST_CASE("the 128-bit integer of 32-bit targets computes as the built-in one") {
  const auto same = [](ddgen::Int128 ours, ddgen::Exact theirs) {
    const ddgen::Int128 shift = ddgen::Int128(std::uint64_t{1} << 32) * (std::uint64_t{1} << 32);
    return ours == shift * static_cast<std::int64_t>(theirs >> 64) + static_cast<std::uint64_t>(theirs);
  };
  for (const std::int64_t a :
       {INT64_MIN + 1, std::int64_t{-0x1'2345'6789}, std::int64_t{-1}, std::int64_t{0}, INT64_MAX}) {
    for (const std::uint64_t b :
         {std::uint64_t{0}, std::uint64_t{0xFFFF'FFFF}, std::uint64_t{0x9ABC'DEF0'1234'5678}, UINT64_MAX}) {
      CHECK(same(ddgen::Int128(a) + b, ddgen::exact(a) + b));
      CHECK(same(ddgen::Int128(a) - b, ddgen::exact(a) - b));
      CHECK(same(ddgen::Int128(a) * b, ddgen::exact(a) * b));
      CHECK((ddgen::Int128(a) < b) == (ddgen::exact(a) < b));
    }
  }
}
#endif

TEST_CASE("a mapping can give the symbols of a header") {
  CHECK(records::to_errno(records::Status::ok) == 0);
  CHECK(records::to_errno(records::Status::no_memory) == ENOMEM);
}

TEST_CASE("an ABI struct is checked only as far as its provider's revision goes") {
  records::Api api{.closed = [](void*) {}};
  CHECK(violation(api) == "submit is null");
  api.struct_size = records::Api::size_in_revision(1);
  CHECK(violation(api).empty());
  --api.struct_size;
  CHECK(violation(api) == "struct_size is too small");
}

TEST_CASE("an enum value is found by its name") {
  CHECK(ddgen::from_name<features::Shade>("dark") == features::Shade::dark);
  CHECK_FALSE(ddgen::from_name<features::Shade>("Dark"));
}

TEST_CASE("the members of a protobuf message hold the values that its bytes stand for") {
  const parcels::Parcel parcel{.single = parcels::Numbers{.a = -1, .e = -2, .k = 1.5F, .n = parcels::Speed{99}},
                               .lists = {{.flags = {true, false}}},
                               .note = ""};
  const auto bytes = bytes_of({0x1A, 21, 0x08, 255,  255,  255, 255, 255,  255, 255,  255, 255, 1, 0x28, 3, 0x5D,
                               0,    0,  0xC0, 0x3F, 0x80, 1,   99,  0x32, 4,   0x12, 2,   1,   0, 0x3A, 0});
  CHECK(*encode(parcel) == bytes);
  CHECK(*parcels::Parcel::parse(bytes) == parcel);
}

TEST_CASE("a protobuf field of bytes points into the input, and counts against no limit") {
  const ddgen::Buffer content(100'000, std::byte{7});
  const ddgen::Buffer bytes = *encode(parcels::Parcel{.content = content});
  const auto parcel = parcels::Parcel::parse(bytes, 0);
  REQUIRE(parcel);
  CHECK(parcel->content.data() == &bytes[4]);
  CHECK(parcel->content.size() == content.size());
}

TEST_CASE("a protobuf message counts at least its size against a memory limit") {
  for_each_protobuf_message([]<class Message>(const char*) { CHECK(sizeof(Message) <= Message::Codec::kFootprint); });
}

TEST_CASE("the protobuf encoder refuses text that the parser would") {
  CHECK(encode(parcels::Parcel{.label = "a\xFF"}).error().message() == "label at byte 3: the text is not UTF-8");
}
