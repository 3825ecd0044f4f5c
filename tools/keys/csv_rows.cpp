#include "csv_rows.hpp"

#ifdef HAVE_LIBCSV
#include <csv.h>
#endif

namespace tool {

#ifdef HAVE_LIBCSV
namespace {

/// Fills a row in the memory that it has.
struct RowBuilder {
    static void add_cell(void* bytes, std::size_t size, void* builder) {
        auto& self = *static_cast<RowBuilder*>(builder);
        if (self.cells == self.row->cells.size()) self.row->cells.emplace_back();
        self.row->cells[self.cells++].assign(static_cast<const char*>(bytes), size);
        self.has_text = self.has_text || size > 0;
    }
    static void end_row(int /*terminator*/, void* builder) {
        static_cast<RowBuilder*>(builder)->ended = true;
    }

    TableRow* row;
    std::size_t cells = 0;
    bool has_text = false;
    bool ended = false;
};

}  // namespace

CsvRows::CsvRows(LineReader& lines, char delimiter)
    : lines_(&lines), parser_(new csv_parser{}, [](csv_parser* parser) {
          csv_free(parser);
          delete parser;
      }) {
    csv_init(parser_.get(), CSV_STRICT | CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(parser_.get(), static_cast<unsigned char>(delimiter));
    csv_set_space_func(parser_.get(), [](unsigned char byte) { return byte == ' ' ? 1 : 0; });
}

bool CsvRows::next(TableRow& row) {
    RowBuilder builder{&row};
    row.line = lines_->line() + 1;
    std::size_t length = 0;
    while (const auto line = lines_->next()) {
        for (const std::string_view part : {*line, std::string_view("\n")}) {
            if (csv_parse(parser_.get(), part.data(), part.size(), RowBuilder::add_cell,
                          RowBuilder::end_row, &builder) != part.size())
                lines_->refuse(lines_->line(),
                               "has a quotation mark inside a cell; put that cell in quotes and "
                               "double the mark, or name the right --delimiter");
        }
        if (!builder.ended) {
            length += line->size() + 1;
            if (length > longest_line) break;
        } else if (builder.has_text) {
            row.cells.resize(builder.cells);
            return true;
        } else {
            ++empty_rows_;
            builder = {&row};
            row.line = lines_->line() + 1;
        }
    }
    if (length > 0) lines_->refuse(row.line, "opens a quotation mark that is not closed");
    return false;
}
#else
CsvRows::CsvRows(LineReader& lines, char /*delimiter*/) : lines_(&lines) {
    fail(ErrorCode::unsupported, quote(lines_->source()),
         " is a table, and this shardring was built without libcsv; install it, and build again");
}

bool CsvRows::next(TableRow& /*row*/) { return false; }
#endif

}  // namespace tool
