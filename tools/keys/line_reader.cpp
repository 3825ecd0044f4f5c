#include "line_reader.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include "../terminal.hpp"

namespace tool {

LineReader::LineReader(const std::string& path)
    : source_(path == "-" ? "standard input" : path),
      file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"), std::fclose) {
    if (file_ && isatty(fileno(file_.get())) != 0) ProgressLine::get().stand_still();
    read_more();
    if (buffer_.starts_with("\xff\xfe") || buffer_.starts_with("\xfe\xff"))
        refuse(1, "starts as UTF-16 does; save the file as UTF-8");
}

void LineReader::read_more() {
    buffer_.erase(0, std::exchange(position_, 0));
    const std::size_t kept = buffer_.size();
    buffer_.resize(kept + longest_line);
    if (file_) buffer_.resize(kept + std::fread(&buffer_[kept], 1, longest_line, file_.get()));
    if (!file_ || std::ferror(file_.get()) != 0)
        fail(ErrorCode::io_failure, "cannot read ", quote(source_), ": ",
             std::generic_category().message(errno));
    if (kept > 0 && buffer_.size() == kept) buffer_ += '\n';
}

std::optional<std::string_view> LineReader::next() {
    ++line_;
    for (std::size_t end = position_;; ++end) {
        if (end == buffer_.size()) {
            end -= position_;
            if (end > longest_line) break;
            read_more();
            if (buffer_.empty()) return std::nullopt;
        }
        const char byte = buffer_[end];
        if (static_cast<unsigned char>(byte) > '\r') continue;
        if (byte == '\0')
            refuse(line_, "has a NUL byte; the file must be plain UTF-8, not UTF-16 or compressed");
        if (byte != '\n' && byte != '\r') continue;
        const std::size_t start = std::exchange(position_, end + 1);
        if (std::exchange(after_return_, byte == '\r') && byte == '\n' && start == end) continue;
        if (end - start > longest_line) break;
        // On any line, for joined files.
        return shardring::text::without_byte_order_mark(
            std::string_view(buffer_).substr(start, end - start));
    }
    refuse(line_, concat("is longer than ", longest_line, " bytes"));
}

std::vector<std::string_view> LineReader::first_lines(std::size_t most) const {
    std::vector<std::string_view> lines;
    for (std::string_view rest = buffer_; !rest.empty() && lines.size() < most;) {
        const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
        if (!line.empty()) lines.push_back(line);
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
    return lines;
}

void LineReader::refuse(std::size_t line, const std::string& fault) const {
    fail(ErrorCode::bad_format, "line ", line, " of ", quote(source_), " ", fault);
}

}  // namespace tool
