#include "runtime/store/dump_json.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "tools/cli/run_source.hpp"

namespace datadump::cli {
namespace {

class LsCommand final : public ListingCommand {
 public:
  void declare(Flags& flags) override {
    declare_source(flags);
    flags.flag("-l,--long", long_, "Add each tensor's task, stream, address and file");
    flags.footer(R"(Examples:
  datadump ls dumps
  datadump ls dumps --type 'Conv*' --step 0-3 --side output)");
  }

 private:
  int read(const store::Run& run, const store::Filter& filter) override {
    const auto dumps = store::select(run, filter);
    if (!dumps) return fail(dumps.error());
    as_json() ? print_json(*dumps, filter) : print_table(*dumps, filter);
    return print_errors(store::problems_of(run, *dumps, filter), kExitFine);
  }

  static void print_json(const std::vector<const store::Dump*>& dumps, const store::Filter& filter) {
    JsonWriter json(stdout);
    json.array([&] {
      for (const store::Dump* dump : dumps) {
        json.object([&] {
          store::write_json_fields(json, *dump);
          json.key("tensors").array([&] {
            for (const store::Tensor& tensor : dump->tensors) {
              if (filter.keeps(tensor)) json.object([&] { store::write_json_fields(json, tensor); });
            }
          });
        });
      }
    });
  }

  void print_table(const std::vector<const store::Dump*>& dumps, const store::Filter& filter) const {
    const auto if_long = [&](const std::string& text) { return long_ ? text : ""; };
    const auto id = [&](std::optional<std::uint32_t> number) { return if_long(number ? std::to_string(*number) : ""); };
    Table table = tensor_table({"DTYPE", "SHAPE", "FORMAT", ">BYTES", ">TASK", ">STREAM", ">ADDRESS", "FILE"});
    for (const store::Dump* dump : dumps) {
      if (dump->tensors.empty() && dump->problem.empty())
        table.add(tensor_row(*dump->place, dump->op_name, dump->op_type, "-", {}));
      for (const store::Tensor& tensor : dump->tensors) {
        if (!filter.keeps(tensor)) continue;
        const Shape shape = store::logical_shape(tensor);
        const std::string stored = shape == tensor.geometry.shape ? "" : ' ' + shape_text(tensor.geometry.shape);
        table.add(tensor_row(*dump, tensor,
                             {store::type_label(tensor.data_type), shape_text(shape),
                              format_label(tensor.geometry.format) + stored, std::to_string(tensor.size),
                              id(dump->task_id), id(dump->stream_id), if_long(fmt::format("{:#x}", tensor.address)),
                              if_long(tensor.storage.file ? *tensor.storage.file : *dump->file)}));
      }
    }
    table.print();
  }

  bool long_ = false;
};

}  // namespace

std::unique_ptr<Command> make_ls_command() { return std::make_unique<LsCommand>(); }

}  // namespace datadump::cli
