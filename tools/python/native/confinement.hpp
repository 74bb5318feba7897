// Cuts a forked child off from everything but its own copy of the memory.
#pragma once

#include <cstdint>

namespace datadump::python {

// How a confined process ended. Up to `crashed`, it is the process's exit status.
enum class Ending : std::uint8_t {
  finished = 100,  // apart from the statuses that a library may exit with
  unconfined,      // the system refused a step, so nothing ran
  heap_locked,     // nor did anything then
  reached_outside,
  wrote_shared_memory,
  drew_entropy,
  crashed,
  timed_out,
};

[[noreturn]] void end_with(Ending ending);

// For a child with one thread, which has all signals blocked. From then on:
// - Each inherited descriptor but `result` is /dev/null, and cannot be read.
// - Shared memory is read-only, and a device's memory is gone.
// - It may compute, start threads and read plain files. Any other system call fails with EPERM.
// - It is killed after `seconds`, and leaves no core file.
// If the system refuses any of that, the process ends.
void confine(int result, double seconds);

// From now on a forbidden system call ends the process, since a program that goes on without it may compute nonsense.
void end_at_forbidden_calls();

}  // namespace datadump::python
