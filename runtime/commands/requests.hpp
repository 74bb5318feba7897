// The requests of a language model, put together from the tokens of its steps.
#pragma once

#include "runtime/store/run.hpp"
#include "runtime/support/json_writer.hpp"

namespace datadump::analysis {

struct Request {
  std::vector<std::int64_t> ids;    // the prompt, and the generated tokens but for the last
  std::int64_t first_position = 0;  // more than 0 if its beginning was cached, or came before the capture
  std::uint64_t first_step = 0, last_step = 0;
  std::optional<std::uint64_t> device = {};
  bool is_certain = true;  // else another of the same length left the batch, and they may be mixed up
};

// In the order of their beginnings. One that several devices share is listed once.
std::vector<Request> requests_in(const std::vector<const store::Dump*>& dumps);

void write_json(JsonWriter& json, const std::vector<Request>& requests);

}  // namespace datadump::analysis
