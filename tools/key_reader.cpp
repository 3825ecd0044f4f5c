#include "key_reader.hpp"

#include <cerrno>
#include <cstdint>
#include <system_error>
#include <utility>

#include "terminal.hpp"

namespace tool {

using namespace shardring;

KeyType integer_keys() { return KeyType(JsonView(Json("integer"))); }

DynamicKey parse_key(const KeyType& type, std::string_view written) {
    if (type.is_text()) return std::string(written);
    if (type.is_compound()) return type.read_key(JsonView(text::parse_json(written), "a key"));
    static const KeyType integers = integer_keys();
    const auto as_signed = text::parse_integer<std::int64_t>(written);
    const auto as_unsigned = as_signed ? std::nullopt : text::parse_integer<std::uint64_t>(written);
    if (!as_signed && !as_unsigned)
        fail(ErrorCode::bad_format, quote(written), " is not an integer of 64 bits");
    if (type != integers) return type.read_key(JsonView(Json(written)));
    return as_signed ? DynamicKey(*as_signed) : DynamicKey(*as_unsigned);
}

KeyReader::KeyReader(const std::string& path, KeyType type)
    : source_(path == "-" ? "standard input" : path),
      type_(std::move(type)),
      is_text_(type_.is_text()),
      file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"), std::fclose) {
    if (!file_)
        fail(ErrorCode::io_failure, "cannot read ", quote(path), ": ",
             std::generic_category().message(errno));
}

std::optional<std::string_view> KeyReader::next_line() {
    ++line_;
    for (std::size_t end = position_;; ++end) {
        if (end == buffer_.size()) {
            if (end - position_ > longest_line)
                refuse(concat("is longer than ", longest_line, " bytes"));
            buffer_.erase(0, std::exchange(position_, 0));
            end = buffer_.size();
            buffer_.resize(end + longest_line);
            buffer_.resize(end + std::fread(&buffer_[end], 1, longest_line, file_.get()));
            if (std::ferror(file_.get()) != 0)
                fail(ErrorCode::io_failure, "cannot read ", quote(source_), ": ",
                     std::generic_category().message(errno));
            if (buffer_.empty()) return std::nullopt;
            if (end == buffer_.size()) buffer_ += '\n';
        }
        const char byte = buffer_[end];
        if (static_cast<unsigned char>(byte) > '\r') continue;
        if (byte == '\0') refuse("has a NUL byte; save the file as UTF-8, not UTF-16");
        if (byte != '\n' && byte != '\r') continue;
        const std::size_t start = std::exchange(position_, end + 1);
        if (std::exchange(after_return_, byte == '\r') && byte == '\n' && start == end) continue;
        if (end - start > longest_line) refuse(concat("is longer than ", longest_line, " bytes"));
        return std::string_view(buffer_).substr(start, end - start);
    }
}

bool KeyReader::next() {
    while (const auto found = next_line()) {
        if (line_ == 1 && (found->starts_with("\xff\xfe") || found->starts_with("\xfe\xff")))
            refuse("starts as UTF-16 does; save the file as UTF-8");
        const std::string_view line =
            text::without_byte_order_mark(*found);  // on any line, for joined files
        std::string_view trimmed = line;
        while (trimmed.starts_with(' ') || trimmed.starts_with('\t')) trimmed.remove_prefix(1);
        while (trimmed.ends_with(' ') || trimmed.ends_with('\t')) trimmed.remove_suffix(1);
        if (trimmed.empty()) continue;
        if (++count_ % (1U << 22) == 0) show_progress(concat("reading: ", count_, " keys"));
        if (is_text_) {
            padded_ += trimmed.size() < line.size() ? 1U : 0U;
            key_.assign(line);
            return true;
        }
        try {
            key_ = parse_key(type_, trimmed);
        } catch (const Error& error) {
            refuse(concat("is no key: ", error.cause()));
        }
        return true;
    }
    show_progress("");
    if (count_ == 0) fail(ErrorCode::bad_format, quote(source_), " has no keys");
    if (padded_ > 0)
        std::cerr << "shardring: " << padded_
                  << " keys start or end with a space or a tab, which counts as part of the key\n";
    return false;
}

void KeyReader::refuse(const std::string& fault) const {
    fail(ErrorCode::bad_format, "line ", line_, " of ", quote(source_), " ", fault);
}

}  // namespace tool
