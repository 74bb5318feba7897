// Lets a result point into a vector whose owner may go first.
#pragma once

#include <memory>
#include <utility>
#include <vector>

namespace datadump {

// Whoever holds this keeps some elements where they are.
using KeepAlive = std::vector<std::shared_ptr<const void>>;

// A vector whose elements outlive it, at their addresses, for as long as a KeepAlive has them. As with any vector,
// adding or removing elements moves the others.
template <class T>
class KeptVector : public std::vector<T> {
 public:
  using std::vector<T>::vector;
  KeptVector() = default;
  KeptVector(std::vector<T> elements) : std::vector<T>(std::move(elements)) {}  // NOLINT(google-explicit-constructor)
  KeptVector(const KeptVector& other) : std::vector<T>(other) {}
  KeptVector(KeptVector&&) noexcept = default;
  KeptVector& operator=(KeptVector other) noexcept {
    this->swap(other);
    heir_.swap(other.heir_);
    return *this;
  }
  ~KeptVector() {
    if (heir_) heir_->swap(*this);
  }

  void add_to(KeepAlive& keep_alive) const { keep_alive.push_back(heir_); }

 private:
  std::shared_ptr<std::vector<T>> heir_ = std::make_shared<std::vector<T>>();  // empty until this vector goes
};

}  // namespace datadump
