#pragma once

#include <cstddef>
#include <memory>

#include "../terminal.hpp"
#include "line_reader.hpp"

struct csv_parser;

namespace tool {

struct TableRow {
    /// Where it starts.
    std::size_t line = 0;
    Strings cells;
};

/// The rows that are not empty, as libcsv parses them.
class CsvRows {
public:
    CsvRows(LineReader& lines, char delimiter);

    /// False at the end.
    bool next(TableRow& row);
    [[nodiscard]] std::size_t empty_rows() const { return empty_rows_; }

private:
    LineReader* lines_;
    std::shared_ptr<csv_parser> parser_;
    std::size_t empty_rows_ = 0;
};

}  // namespace tool
