#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "csv_rows.hpp"
#include "key_file.hpp"

namespace tool {

[[nodiscard]] bool is_table(const KeyFile& file);

/// Those of the tab, the semicolon and the comma that are in the most of the first lines, if that
/// is over half of them.
[[nodiscard]] std::string likely_delimiters(const LineReader& lines);

/// The key and the size in each row of a table.
class TableReader {
public:
    TableReader(LineReader& lines, const KeyFile& file);

    /// False at the end.
    bool next();
    [[nodiscard]] const std::string& key() const { return row_.cells[key_column_]; }
    [[nodiscard]] double size() const { return size_; }
    [[nodiscard]] std::size_t line() const { return row_.line; }
    [[nodiscard]] std::size_t empty_rows() const { return rows_.empty_rows(); }
    /// Call it before `next`.
    [[nodiscard]] std::vector<std::string_view> first_keys() const;

private:
    void refuse_other_forms(const KeyFile& file) const;
    void refuse_total() const;
    [[nodiscard]] double read_size() const;
    bool drop_title(const KeyFile& file);
    [[nodiscard]] bool starts_with_header(const KeyFile& file, bool had_title) const;
    [[nodiscard]] bool first_row_stands_out() const;
    [[nodiscard]] std::size_t find_column(const std::string& wanted) const;
    [[noreturn]] void refuse_columns(const std::string& fault) const;

    LineReader* lines_;
    char delimiter_;
    CsvRows rows_;
    /// Rows that were read to learn the table's form, and not yet given out.
    std::deque<TableRow> ahead_;
    TableRow first_;
    bool has_header_ = false;
    std::size_t key_column_ = 0;
    std::optional<std::size_t> size_column_;
    TableRow row_;
    double size_ = 1;
    /// To tell a row of totals.
    TableRow largest_;
    double largest_size_ = 0;
    double total_ = 0;
    std::size_t sized_rows_ = 0;
};

}  // namespace tool
