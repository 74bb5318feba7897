#include "runtime/commands/requests.hpp"

#include <map>
#include <set>

#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

struct Token {
  std::int64_t id;
  std::optional<std::int64_t> position;
};

std::vector<Token> tokens_in(std::string_view row) {
  std::vector<Token> tokens;
  for (const std::string_view word : split(row, ' ')) {
    const auto halves = split(word, '@');
    const auto position = halves.size() > 1 ? parse_number<std::uint32_t>(halves[1]) : std::nullopt;
    if (const auto id = parse_number<std::int64_t>(halves[0])) tokens.push_back({*id, position});
  }
  return tokens;
}

std::int64_t end_of(const Request& request) { return request.first_position + std::ssize(request.ids); }

// Of one model on one device. No engine says which request a token is of, so its position must; and among requests of
// one length, their order in the batch.
class Batch {
 public:
  explicit Batch(std::vector<Request>& requests) : requests_(requests) {}

  void add_step(std::string_view text, const store::Place& place) {
    const std::vector<std::size_t> before = std::exchange(latest_, {});
    for (const std::size_t each : before) waiting_[end_of(requests_[each])].push_back(each);
    const std::set<std::size_t> were_running(before.begin(), before.end());
    const auto rows = split(text, ';');
    for (std::size_t row = 0; row < rows.size(); ++row) {
      std::vector<Token> tokens = tokens_in(rows[row]);
      const bool goes_on = tokens.size() == 1 && rows.size() == before.size();
      for (std::int64_t next = goes_on ? end_of(requests_[before[row]]) : 0; Token & token : tokens)
        token.position = token.position.value_or(next++);
      add_row(tokens, were_running, place);
    }
    for (const std::size_t each : std::exchange(resumed_, {})) {
      const std::vector<std::size_t>& left = waiting_[starts_[each]];
      requests_[each].is_certain &=
          left.empty() || (were_running.contains(each) && !were_running.contains(left.back()));
    }
  }

 private:
  void add_row(const std::vector<Token>& tokens, const std::set<std::size_t>& were_running, const store::Place& place) {
    bool is_chunk = false;  // the request has had its first token, or several, in this step
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::int64_t position = tokens[i].position.value_or(0);
      std::vector<std::size_t>& waiting = waiting_[position];
      auto found = std::ranges::find_if(waiting, [&](std::size_t each) { return were_running.contains(each); });
      const bool follows = i > 0 && tokens[i - 1].position == position - 1 && (is_chunk || found == waiting.end());
      is_chunk = follows || position == 0;
      if (!follows && !waiting.empty()) {
        found -= found == waiting.end() ? 1 : 0;
        starts_[resumed_.emplace_back(latest_.emplace_back(*found))] = position;
        waiting.erase(found);
      } else if (!follows) {
        latest_.push_back(requests_.size());
        requests_.push_back({{}, position, place.step.value_or(0), 0, place.device});
      }
      requests_[latest_.back()].ids.push_back(tokens[i].id);
      requests_[latest_.back()].last_step = place.step.value_or(0);
    }
  }

  std::vector<Request>& requests_;
  std::vector<std::size_t> latest_, resumed_;                 // in this step, in the order of the batch
  std::map<std::size_t, std::int64_t> starts_;                // where each was resumed
  std::map<std::int64_t, std::vector<std::size_t>> waiting_;  // by their next positions; the longest idle first
};

}  // namespace

std::vector<Request> requests_in(const std::vector<const store::Dump*>& dumps) {
  std::vector<Request> requests;
  std::map<std::tuple<std::string_view, std::optional<std::uint64_t>, std::string_view>, Batch> batches;
  for (const store::Dump* dump : store::in_run_order(dumps)) {
    const store::Place& place = *dump->place;
    if (dump->call && !dump->call->tokens.empty())
      batches.try_emplace({place.prefix, place.device, place.model}, requests)
          .first->second.add_step(dump->call->tokens, place);
  }
  std::map<std::pair<std::uint64_t, std::vector<std::int64_t>>, std::optional<std::uint64_t>> devices;
  std::erase_if(requests, [&](const Request& each) {
    return devices.try_emplace({each.first_step, each.ids}, each.device).first->second != each.device;
  });
  std::ranges::stable_sort(requests, {}, &Request::first_step);
  return requests;
}

void write_json(JsonWriter& json, const std::vector<Request>& requests) {
  json.array([&] {
    for (const Request& each : requests) {
      json.object([&] {
        json.field("ids", each.ids).field("first_position", each.first_position).field("first_step", each.first_step);
        json.field("last_step", each.last_step).field("device", each.device).field("is_certain", each.is_certain);
      });
    }
  });
}

}  // namespace datadump::analysis
