#include "table_reader.hpp"

#include <charconv>
#include <cmath>

#include "pattern.hpp"

namespace tool {
namespace {

std::string lower_case(std::string text) {
    for (char& byte : text)
        byte = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
    return text;
}

std::optional<double> parse_number(std::string_view cell) {
    double value = 0;
    const auto result = std::from_chars(cell.data(), cell.data() + cell.size(), value);
    if (result.ec != std::errc{} || result.ptr != cell.data() + cell.size() ||
        !std::isfinite(value))
        return std::nullopt;
    return value;
}

bool has_number(const TableRow& row) {
    return std::ranges::any_of(
        row.cells, [](const std::string& cell) { return parse_number(cell).has_value(); });
}

/// An access log has "-" for a response without a body.
std::optional<double> parse_size(std::string_view cell) {
    return cell == "-" ? 0 : parse_number(cell);
}

bool has_digit(const std::string& cell) {
    return cell.find_first_of("0123456789") != std::string::npos;
}

/// Columns are often named after years.
bool is_year(const std::string& cell) {
    static const Pattern year("^(19|20)[0-9]{2}$");
    return year.is_in(cell);
}

bool may_name_a_column(const std::string& cell) {
    static const Pattern name("^[A-Za-z][A-Za-z0-9_ ]*$");
    return name.is_in(cell) || (!has_digit(cell) && cell.size() > 1 && cell[0] != '/');
}

bool has_several_cells(const TableRow& row) {
    return std::ranges::count_if(row.cells, [](const std::string& cell) { return !cell.empty(); }) >
           1;
}

bool is_name(const std::optional<std::string>& column) {
    return column && !shardring::text::parse_integer<std::int64_t>(*column);
}

char delimiter_of(const LineReader& lines, const KeyFile& file) {
    if (file.delimiter == "tab" || file.delimiter == "\\t") return '\t';
    if (file.delimiter && file.delimiter->size() != 1)
        fail(ErrorCode::bad_argument, "a delimiter is one character, or \"tab\"");
    const std::string likely = file.delimiter.value_or(likely_delimiters(lines));
    if (!file.delimiter && lower_case(*file.path).ends_with(".tsv") &&
        (likely.empty() || likely[0] == '\t'))
        return '\t';
    if (likely.size() > 1)
        fail(ErrorCode::bad_format, "any of ", quote(likely), " could part the columns of ",
             quote(lines.source()), "; name one with --delimiter");
    return likely.empty() ? ',' : likely[0];
}

}  // namespace

bool is_table(const KeyFile& file) {
    const std::string name = lower_case(*file.path);
    return file.key_column || file.size_column || file.delimiter || file.header || file.no_header ||
           name.ends_with(".csv") || name.ends_with(".tsv");
}

std::string likely_delimiters(const LineReader& lines) {
    const std::vector<std::string_view> first = lines.first_lines(20);
    std::string likely;
    auto most = std::ssize(first) / 2 + 1;
    for (const char mark : {'\t', ';', ','}) {
        const auto count = std::ranges::count_if(
            first, [mark](std::string_view line) { return line.find(mark) != line.npos; });
        if (count > most) likely.clear();
        if (count >= most) likely += mark;
        most = std::max(most, count);
    }
    return likely;
}

TableReader::TableReader(LineReader& lines, const KeyFile& file)
    : lines_(&lines), delimiter_(delimiter_of(lines, file)), rows_(lines, delimiter_) {
    while (ahead_.size() < 20 && rows_.next(row_)) ahead_.push_back(row_);
    if (ahead_.empty()) return;
    const bool had_title = drop_title(file);
    first_ = ahead_.front();
    refuse_other_forms(file);
    if (!file.key_column && has_several_cells(first_))
        refuse_columns("has several columns, so choose one with --key-column");
    if (file.key_column) key_column_ = find_column(*file.key_column);
    if (file.size_column) size_column_ = find_column(*file.size_column);
    has_header_ = starts_with_header(file, had_title);
    if (!has_header_) return;
    ahead_.pop_front();
    if (!file.header && !is_name(file.key_column) && !is_name(file.size_column))
        remark(concat("line ", first_.line,
                      " is taken as the header; if it holds a key, give --no-header"));
}

void TableReader::refuse_other_forms(const KeyFile& file) const {
    if (ahead_.size() > 1 && ahead_[1].cells[0].size() > 2 &&
        ahead_[1].cells[0].find_first_not_of("-+=") == std::string::npos)
        lines_->refuse(ahead_[1].line,
                       "is a rule, as in a printed table; export CSV, such as by psql --csv");
    for (const char mark : {'|', ' '}) {
        const auto is_parted = [mark](const TableRow& row) {
            return row.cells.size() == 1 && row.cells[0].find(mark) != std::string::npos;
        };
        if (file.key_column && !file.delimiter && std::ranges::all_of(ahead_, is_parted))
            lines_->refuse(
                first_.line,
                concat("has ", quote({&mark, 1}),
                       "; give that as --delimiter if it parts columns, and else a comma"));
    }
}

/// Drops the rows above the header, and says whether there were any.
bool TableReader::drop_title(const KeyFile& file) {
    const auto& name = is_name(file.key_column) ? file.key_column : file.size_column;
    const bool is_wide = has_several_cells(ahead_.back());
    auto header = std::ranges::find_if(ahead_, [&](const TableRow& row) {
        return has_several_cells(row) == is_wide && is_name(name) &&
               std::ranges::count(row.cells, lower_case(*name), lower_case) > 0;
    });
    if (header == ahead_.end()) header = std::ranges::find_if(ahead_, has_several_cells);
    if (file.no_header || header == ahead_.begin() || header == ahead_.end() ||
        (!is_name(name) && (file.header || !is_wide || has_number(*header))))
        return false;
    ahead_.erase(ahead_.begin(), header);
    return true;
}

/// Whether a cell of the first row could be a name, and is like none of those below it.
bool TableReader::first_row_stands_out() const {
    for (std::size_t i = 0; i < first_.cells.size(); ++i) {
        const auto is_alike = [&](const TableRow& row) {
            return i < row.cells.size() && may_name_a_column(row.cells[i]) &&
                   has_digit(row.cells[i]) == has_digit(first_.cells[i]);
        };
        if (may_name_a_column(first_.cells[i]) &&
            std::none_of(ahead_.begin() + 1, ahead_.end(), is_alike))
            return true;
    }
    return false;
}

bool TableReader::starts_with_header(const KeyFile& file, bool had_title) const {
    if (is_name(file.key_column) || is_name(file.size_column) || file.header) return true;
    if (file.no_header || (ahead_.size() == 1 && !had_title)) return false;
    if (size_column_) {
        const std::string& size = first_.cells[*size_column_];
        if (parse_size(size) && !is_year(size)) return false;
        // With a word for its size, the row cannot be data.
        if (may_name_a_column(size) && !has_digit(size) && !has_digit(first_.cells[key_column_]) &&
            first_row_stands_out())
            return true;
    }
    const auto is_value = [this](const std::string& cell) {
        return has_digit(cell) && (size_column_ || !is_year(cell));
    };
    const bool stands_out = first_row_stands_out();
    if (had_title && stands_out) return true;
    if (!stands_out && std::ranges::any_of(first_.cells, is_value)) return false;
    lines_->refuse(first_.line,
                   concat("may be a header, or hold the key ", quote(first_.cells[key_column_]),
                          "; say which with --header or --no-header"));
}

std::vector<std::string_view> TableReader::first_keys() const {
    std::vector<std::string_view> keys;
    for (const TableRow& row : ahead_) {
        if (key_column_ < row.cells.size()) keys.emplace_back(row.cells[key_column_]);
    }
    return keys;
}

std::size_t TableReader::find_column(const std::string& wanted) const {
    const Strings& names = first_.cells;
    if (const auto number = shardring::text::parse_integer<std::int64_t>(wanted)) {
        if (*number < 1 || *number > std::ssize(names))
            refuse_columns(concat("has no column ", wanted));
        return static_cast<std::size_t>(*number - 1);
    }
    const auto count = std::ranges::count(names, lower_case(wanted), lower_case);
    if (count != 1)
        refuse_columns(
            concat(count == 0 ? "has no column " : "has more than one column ", quote(wanted)));
    return static_cast<std::size_t>(std::ranges::find(names, lower_case(wanted), lower_case) -
                                    names.begin());
}

void TableReader::refuse_columns(const std::string& fault) const {
    std::string columns;
    for (std::size_t i = 0; i < first_.cells.size(); ++i)
        columns += concat(i == 0 ? "" : ", ", i + 1, " ", quote(first_.cells[i]));
    fail(ErrorCode::bad_argument, quote(lines_->source()), " ", fault, "; line ", first_.line,
         " has ", columns,
         first_.cells.size() == 1 ? " (--delimiter says what parts columns)" : "");
}

bool TableReader::next() {
    do {
        if (!ahead_.empty()) {
            row_ = std::move(ahead_.front());
            ahead_.pop_front();
        } else if (!rows_.next(row_)) {
            refuse_total();
            return false;
        }
    } while (has_header_ && row_.cells == first_.cells);  // as in joined files

    // A row of another width has its cells in other columns.
    const std::size_t width = first_.cells.size();
    while (row_.cells.size() > width && row_.cells.back().empty()) row_.cells.pop_back();
    std::size_t least = width;
    while (least > std::max(key_column_, size_column_.value_or(0)) + 1 && has_header_ &&
           first_.cells[least - 1].empty())
        --least;
    if (row_.cells.size() > width || row_.cells.size() < least)
        lines_->refuse(
            row_.line,
            concat(
                "has ", row_.cells.size(), " columns, but line ", first_.line, " has ", width,
                "; remove any title, note or row that is cut short, and quote the cells that hold ",
                quote({&delimiter_, 1})));
    if (key().empty()) lines_->refuse(row_.line, concat("has no key in column ", key_column_ + 1));
    if (!size_column_) return true;
    size_ = read_size();
    ++sized_rows_;
    total_ += size_;
    if (size_ > largest_size_) {
        largest_size_ = size_;
        largest_ = row_;
    }
    return true;
}

/// In a short table, a size may be the sum of the others by chance.
void TableReader::refuse_total() const {
    if (total_ == 0 || std::abs(total_ - 2 * largest_size_) > total_ * 1e-12) return;
    const std::string name = lower_case(largest_.cells[key_column_]);
    if (sized_rows_ > 10 || name.ends_with("total") || name.starts_with("sum"))
        lines_->refuse(largest_.line,
                       concat("(", quote(largest_.cells[key_column_]),
                              ") has the sum of all other sizes; remove the row of totals"));
}

double TableReader::read_size() const {
    const std::string& cell = row_.cells[*size_column_];
    const std::optional<double> size = parse_size(cell);
    // Where semicolons part the columns, a point often parts the thousands.
    const bool ambiguous = delimiter_ == ';' && cell.size() > 4 && cell[cell.size() - 4] == '.';
    if (!size || *size < 0 || ambiguous)
        lines_->refuse(row_.line, concat("has the size ", quote(cell),
                                         "; write a plain number from 0 up, such as 1234 or 0.5, "
                                         "with no unit and nothing between the thousands"));
    return *size;
}

}  // namespace tool
