#include "runtime/commands/requests.hpp"
#include "tools/cli/run_source.hpp"

namespace datadump::cli {
namespace {

class RequestsCommand final : public ListingCommand {
 public:
  void declare(Flags& flags) override {
    declare_source(flags);
    flags.footer(R"(To check one, in Python:
  request = datadump.open_run("run").requests()[0]
  print(datadump.torch.check_run("run", reference, torch.tensor([request.ids])))

Example:
  datadump requests run --json)");
  }

 private:
  int read(const store::Run& run, const store::Filter& filter) override {
    const auto dumps = store::select(run, filter);
    if (!dumps) return fail(dumps.error());
    const std::vector<analysis::Request> requests = analysis::requests_in(*dumps);
    if (requests.empty())
      return fail("the run has no tokens; a capture has them if its model is called with input_ids");
    if (as_json()) {
      JsonWriter json(stdout);
      write_json(json, requests);
    } else {
      print_table(requests);
    }
    return print_errors(store::problems_of(run, *dumps, filter), kExitFine);
  }

  static void print_table(const std::vector<analysis::Request>& requests) {
    constexpr std::size_t kShown = 12;
    Table table({">REQUEST", ">DEVICE", "STEPS", ">TOKENS", "IDS", "NOTE"});
    for (std::size_t number = 0; const analysis::Request& each : requests) {
      const auto shown = std::span(each.ids).first(std::min(each.ids.size(), kShown));
      table.add({fmt::to_string(number++), fmt::to_string(each.device.value_or(0)),
                 fmt::format("{}-{}", each.first_step, each.last_step), fmt::to_string(each.ids.size()),
                 fmt::format("{}{}", fmt::join(shown, " "), shown.size() < each.ids.size() ? " ..." : ""),
                 each.first_position > 0 ? fmt::format("it lacks its first {}", each.first_position)
                 : each.is_certain       ? ""
                                         : "it may be mixed up with another of its length"});
    }
    table.print();
  }
};

}  // namespace

std::unique_ptr<Command> make_requests_command() { return std::make_unique<RequestsCommand>(); }

}  // namespace datadump::cli
