// Which line of the user's is running.
#pragma once

#include <unordered_map>

#include "tools/python/native/strided_tensor.hpp"

namespace datadump::python {

class Sources {
 public:
  // `site_at(scope, file, line)` is asked once for each place.
  Sources(py::tuple not_the_users, py::function site_at)
      : not_the_users_(std::move(not_the_users)), site_at_(std::move(site_at)) {}

  // For the innermost frame whose file begins with none of `not_the_users`.
  py::object site(const py::str& scope) {
    if (sites_.size() >= kMostPlaces) sites_.clear(), codes_.clear();
    auto frame = py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
    for (; frame; frame = owned(PyFrame_GetBack(frame_in(frame)))) {
      const py::object code = owned(PyFrame_GetCode(frame_in(frame)));
      if (!is_users(code)) continue;
      const int line = PyFrame_GetLineNumber(frame_in(frame));
      const Place place(scope.ptr(), code.ptr(), line);
      if (const auto known = sites_.find(place); known != sites_.end()) return known->second;
      py::object made = site_at_(scope, code.attr("co_filename"), line);
      return sites_[place] = std::move(made);
    }
    return site_at_(scope, "", 0);
  }

 private:
  static constexpr std::size_t kMostPlaces = 1 << 16;

  using Place = std::tuple<PyObject*, PyObject*, int>;  // a scope, a code and a line
  struct HashOfPlace {
    std::size_t operator()(const Place& place) const {
      const auto& [scope, code, line] = place;
      return address_of(scope) * 31 + address_of(code) + line;
    }
  };

  static PyFrameObject* frame_in(py::handle frame) { return reinterpret_cast<PyFrameObject*>(frame.ptr()); }
  static py::object owned(void* object) { return py::reinterpret_steal<py::object>(static_cast<PyObject*>(object)); }

  bool is_users(const py::object& code) {
    if (const auto known = codes_.find(code.ptr()); known != codes_.end()) return known->second.second;
    const bool answer = !code.attr("co_filename").attr("startswith")(not_the_users_).cast<bool>();
    codes_[code.ptr()] = {code, answer};
    return answer;
  }

  const py::tuple not_the_users_;
  const py::function site_at_;
  // The addresses in their keys stay in use: this keeps each code, and a site keeps its scope.
  std::unordered_map<PyObject*, std::pair<py::object, bool>> codes_;
  std::unordered_map<Place, py::object, HashOfPlace> sites_;
};

}  // namespace datadump::python
