// The dialects of CsvReader.
#include "runtime/support/csv.hpp"

#include <fmt/ranges.h>

#include "tests/helpers/catch.hpp"

namespace datadump::test {
namespace {

using CsvRows = std::vector<std::string>;

// Each row as "line:cell|cell", or the reason of its failure.
CsvRows csv_rows(std::string_view text, CsvDialect dialect) {
  CsvRows rows;
  CsvReader reader(text, dialect);
  for (auto moved = reader.advance(); moved.value_or(true); moved = reader.advance()) {
    rows.push_back(moved ? fmt::format("{}:{}", reader.line(), fmt::join(reader.cells(), "|"))
                         : moved.error().reason());
  }
  return rows;
}

TEST_CASE("a spreadsheet's CSV may have semicolons, blank rows and line breaks in cells") {
  CHECK(csv_rows("\xEF\xBB\xBF"
                 "a; b\r\n;\r\n\"x\n\"\"y\";\"\"\rlast;1",
                 CsvDialect::spreadsheet) == CsvRows{"1:a|b", "3:x\n\"y|", "5:last|1"});
}

TEST_CASE("in CSV of lines an unclosed quote spoils only its row") {
  CHECK(csv_rows("a,b\n\"open,1\n , \n\"c,d\",2\n", CsvDialect::lines) ==
        CsvRows{"1:a|b", "line 2: a quote is never closed", "4:c,d|2"});
}

TEST_CASE("the second cell of a CSV pair keeps its commas") {
  CHECK(csv_rows("1,a,b\nno row\n\"2\", \"c,d\"\r\n", CsvDialect::pairs) == CsvRows{"1:1|a,b", "3:2|c,d"});
}

TEST_CASE("CSV cells without quotes are not copied") {
  const std::string_view text = "a,b";
  for (const CsvDialect dialect : {CsvDialect::spreadsheet, CsvDialect::lines, CsvDialect::pairs}) {
    CsvReader reader(text, dialect);
    REQUIRE(reader.advance().value_or(false));
    CHECK((reader.cells()[1].data() == &text[2]));
  }
}

}  // namespace
}  // namespace datadump::test
