// How failures travel: as a Status that a host understands, with a reason that a person does. One that is about a
// file also has a kind and a path, for programs.
#pragma once

#include <string>
#include <system_error>
#include <utility>
#include <variant>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "runtime/string_abi.hpp"
#include "runtime/support/problem_kind.hpp"
#include "schema/status.hpp"

namespace datadump {

class [[nodiscard]] Outcome {
 public:
  Outcome() = default;  // success
  Outcome(Status status, std::string reason) : status_(status), reason_(std::move(reason)) {}
  Outcome(Status status, std::string reason, ProblemKind kind, std::string path)
      : status_(status), kind_(kind), reason_(std::move(reason)), path_(std::move(path)) {}

  explicit operator bool() const { return status_ == Status::ok; }
  [[nodiscard]] Status status() const { return status_; }
  [[nodiscard]] const std::string& reason() const { return reason_; }
  [[nodiscard]] ProblemKind kind() const { return kind_; }
  // The file or directory that has the problem, or empty. The reason may name it too.
  [[nodiscard]] const std::string& path() const { return path_; }

  // The same failure, with what was being worked on in front of the reason.
  Outcome in(std::string_view context) const {
    return {status_, fmt::format("{}: {}", context, reason_), kind_, path_};
  }

  // The same failure, as a problem of that file. A kind or a path that it already has stays, and so does a success.
  Outcome of_file(std::string_view path, ProblemKind kind = ProblemKind::damaged) const {
    if (*this) return {};
    return {status_, reason_, kind_ == ProblemKind::none ? kind : kind_, path_.empty() ? std::string(path) : path_};
  }

  // The same failure with another status. A success stays one.
  Outcome with_status(Status status) const { return *this ? Outcome() : Outcome(status, reason_, kind_, path_); }

 private:
  Status status_ = Status::ok;
  ProblemKind kind_ = ProblemKind::none;
  std::string reason_;
  std::string path_;
};

template <class... Args>
Outcome failure(Status status, fmt::format_string<Args...> reason, Args&&... args) {
  return {status, fmt::format(reason, std::forward<Args>(args)...)};
}

inline std::string errno_text(int error) { return std::generic_category().message(error); }

// A value, or the failure that prevented it. Asking for the one that is not there throws.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}          // NOLINT(google-explicit-constructor)
  Result(Outcome failed) : state_(std::move(failed)) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return std::holds_alternative<T>(state_); }
  T& operator*() { return std::get<T>(state_); }
  const T& operator*() const { return std::get<T>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  [[nodiscard]] const Outcome& error() const { return std::get<Outcome>(state_); }

  // These two do not throw.
  [[nodiscard]] Status status() const {
    const Outcome* failed = std::get_if<Outcome>(&state_);
    return failed != nullptr ? failed->status() : Status::ok;
  }
  [[nodiscard]] T value_or(T fallback) const {
    const T* value = std::get_if<T>(&state_);
    if (value != nullptr) return *value;
    return fallback;
  }

 private:
  std::variant<T, Outcome> state_;
};

}  // namespace datadump
