#include "runtime/kernel/trace/tables.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "runtime/support/csv.hpp"
#include "runtime/support/text.hpp"

namespace datadump::trace {
namespace {

// One row at a time, by the names of its columns. A cell that is not what was asked for gives a default value and
// spoils the row, so that a row can be read through before it is judged.
template <class Column>
class Table {
 public:
  Table(std::string_view text, std::string_view file) : reader_(text, CsvDialect::lines), file_(file) {}

  Outcome read_header(std::initializer_list<Column> needed) {
    if (!next_row()) return failure(Status::invalid_param, "{}: the file is empty", file_);
    header_row_ = reader_.row_text();
    for (const std::string_view name : reader_.cells()) header_.push_back(ascii_lowercase(trimmed(name)));
    while (!header_.empty() && header_.back().empty()) header_.pop_back();
    for (const auto& row : rows_of(Column{})) {
      const auto found = std::ranges::find(header_, ascii_lowercase(row.text));
      places_.at(static_cast<std::size_t>(row.value)) = static_cast<std::size_t>(found - header_.begin());
    }
    for (const Column column : needed) {
      if (has(column)) continue;
      return failure(Status::invalid_param, "{}: the first line should name the columns, with commas, but lacks {}",
                     file_, describe(column)->text);
    }
    return {};
  }

  [[nodiscard]] bool has(Column column) const { return place(column) < header_.size(); }
  [[nodiscard]] bool is_last(Column column) const { return place(column) + 1 == header_.size(); }

  // Calls `read` on each row, and `keep` with the result unless the row was spoilt.
  void for_each_row(Complaints& damage, const auto& read, const auto& keep) {
    while (next_row()) {
      if (reader_.row_text() == header_row_) continue;  // files that were joined
      auto value = read();
      if (fault_.empty()) {
        keep(std::move(value));
      } else {
        damage.add(fmt::format("{}:{}: {}", file_, reader_.line(), fault_));
      }
    }
  }

  std::string_view text(Column column) { return trimmed(cell(column)); }

  // Whether the row has all the cells before this column.
  [[nodiscard]] bool reaches(Column column) const { return place(column) <= reader_.cells().size(); }

  // The cells from this column on.
  [[nodiscard]] std::span<const std::string_view> rest(Column column) const {
    return reader_.cells().subspan(std::min(place(column), reader_.cells().size()));
  }

  template <class Number>
  Number number(Column column, std::string_view digits) {
    auto value = parse_number<Number>(digits);
    if (!value) value = parse_number<Number>(trimmed(digits));
    if (!value) refuse(column, digits, "a whole decimal number that fits");
    return value.value_or(0);
  }
  template <class Number>
  Number number(Column column) {
    return number<Number>(column, cell(column));
  }

  // Such as [16;32].
  Extents list(Column column) {
    std::string_view items = text(column);
    if (!consume_prefix(items, "[") || !consume_suffix(items, "]")) refuse(column, text(column), "a list like [16;32]");
    Extents values;
    if (items.empty()) return values;
    values.reserve(static_cast<std::size_t>(std::ranges::count(items, ';')) + 1);
    do {
      const std::string_view item = items.substr(0, items.find(';'));
      values.push_back(number<std::int64_t>(column, item));
      items.remove_prefix(item.size());
    } while (consume_prefix(items, ";"));
    return values;
  }

  void refuse(Column column, std::string_view found, std::string_view wanted) {
    constexpr std::size_t kShown = 40;
    spoil(fmt::format("{} is '{}', not {}", describe(column)->text, found.substr(0, kShown), wanted));
  }
  void spoil(std::string reason) {
    if (fault_.empty()) fault_ = std::move(reason);
  }

 private:
  [[nodiscard]] std::size_t place(Column column) const { return places_[static_cast<std::size_t>(column)]; }

  std::string_view cell(Column column) {
    if (place(column) < reader_.cells().size()) return reader_.cells()[place(column)];
    spoil(fmt::format("the row ends before {}", describe(column)->text));
    return {};
  }

  bool next_row() {
    const Result<bool> moved = reader_.advance();
    fault_.clear();
    if (!moved) spoil("a quote is never closed");
    return moved.value_or(true);
  }

  CsvReader reader_;
  std::string_view file_;
  std::string_view header_row_;
  std::vector<std::string> header_;  // in lower case
  std::array<std::size_t, rows_of(Column{}).size()> places_{};
  std::string fault_;
};

TopologyRow read_topology_row(Table<TopologyColumn>& table) {
  using Column = TopologyColumn;
  TopologyRow row{table.number<std::uint32_t>(Column::seq_no), table.number<std::uint32_t>(Column::task_id)};
  for (const std::string_view cell : table.rest(Column::successors)) {
    if (!trimmed(cell).empty()) row.successors.push_back(table.number<std::uint32_t>(Column::successors, cell));
  }
  if (!table.reaches(Column::successors)) table.spoil("the row is cut short");
  if (table.has(Column::static_succ_count) &&
      table.number<std::uint32_t>(Column::static_succ_count) > row.successors.size()) {
    table.spoil("the row has fewer successors than it says");
  }
  return row;
}

struct AccessRow {
  TaskKey key;
  std::optional<std::int64_t> root;
  Operand operand;
};

AccessRow read_access_row(Table<AccessColumn>& table) {
  using Column = AccessColumn;
  AccessRow row;
  row.key = {table.number<std::uint32_t>(Column::seq_no), table.number<std::uint32_t>(Column::func_idx),
             table.number<std::uint32_t>(Column::op_idx)};
  const auto id = table.number<std::uint32_t>(Column::task_id);
  const auto means_key = [&](IdLayout layout) { return key_of(row.key.device_task, id, layout) == row.key; };
  if (!means_key(IdLayout::current) && !means_key(IdLayout::old)) {
    table.refuse(Column::task_id, table.text(Column::task_id), "the id that the row's other numbers give");
  }
  if (table.has(Column::root_index)) row.root = table.number<std::int64_t>(Column::root_index);

  Operand& operand = row.operand;
  const std::string_view access_type = table.text(Column::access_type);
  const auto* const direction = std::ranges::find(kDirectionRows, access_type, &DirectionRow::text);
  if (direction == kDirectionRows.end()) {
    table.refuse(Column::access_type, access_type, "R or W");
    return row;
  }
  operand.direction = direction->value;
  operand.concrete = !table.has(Column::all_concrete) || table.number<std::uint8_t>(Column::all_concrete) != 0;
  if (!operand.concrete) return row;
  operand.range = {table.number<std::uint64_t>(Column::base), table.number<std::uint64_t>(Column::end)};
  operand.offset = table.list(Column::offset);
  operand.shape = table.list(Column::shape);
  if (table.has(Column::raw_shape)) operand.raw_shape = table.list(Column::raw_shape);
  return row;
}

std::string header_line(const auto& columns) {
  std::string line;
  for (const auto& column : columns) line.append(line.empty() ? "" : ",").append(column.text);
  return line + '\n';
}

}  // namespace

Result<Topology> parse_topology(std::string_view text, std::string_view file, Complaints& damage) {
  using Column = TopologyColumn;
  Table<Column> table(text, file);
  if (Outcome header = table.read_header({Column::seq_no, Column::task_id, Column::successors}); !header) return header;
  if (!table.is_last(Column::successors)) {
    return failure(Status::invalid_param, "{}: {} must be the last column", file, describe(Column::successors)->text);
  }
  Topology rows;
  table.for_each_row(
      damage, [&] { return read_topology_row(table); }, [&](TopologyRow row) { rows.push_back(std::move(row)); });
  return rows;
}

Result<std::vector<Task>> parse_access_table(std::string_view text, std::string_view file, Complaints& damage) {
  using Column = AccessColumn;
  Table<Column> table(text, file);
  Outcome header = table.read_header({Column::seq_no, Column::func_idx, Column::op_idx, Column::task_id,
                                      Column::access_type, Column::base, Column::end, Column::offset, Column::shape});
  if (!header) return header;

  struct Entry {
    std::size_t task = 0;
    std::array<std::uint32_t, kDirectionRows.size()> operands{};
  };
  std::vector<Task> tasks;
  std::unordered_map<TaskKey, Entry, TaskKey::Hash> entries;
  const auto keep = [&](AccessRow row) {
    const auto [found, is_new] = entries.try_emplace(row.key, Entry{.task = tasks.size()});
    if (is_new) tasks.push_back({.key = row.key, .root = row.root});
    row.operand.index = found->second.operands[static_cast<std::size_t>(row.operand.direction)]++;
    Task& task = tasks[found->second.task];
    task.operands.push_back(std::move(row.operand));
    task.stated_operands = task.operands.size();
  };
  table.for_each_row(
      damage, [&] { return read_access_row(table); }, keep);
  return tasks;
}

std::string access_table_header() { return header_line(kAccessColumnRows); }

std::string topology_header() { return header_line(kTopologyColumnRows); }

std::string topology_line(const TopologyRow& row, std::uint32_t root, std::int64_t leaf) {
  std::vector<std::int64_t> cells(static_cast<std::size_t>(TopologyColumn::successors));
  const auto cell = [&](TopologyColumn column) -> std::int64_t& { return cells[static_cast<std::size_t>(column)]; };
  cell(TopologyColumn::seq_no) = row.device_task;
  cell(TopologyColumn::task_id) = row.id;
  cell(TopologyColumn::root_index) = root;
  cell(TopologyColumn::leaf_index) = leaf;
  cell(TopologyColumn::wrap_id) = -1;  // none
  cell(TopologyColumn::static_succ_count) = std::ssize(row.successors);
  cells.insert(cells.end(), row.successors.begin(), row.successors.end());
  return fmt::format("{}\n", fmt::join(cells, ","));
}

}  // namespace datadump::trace
