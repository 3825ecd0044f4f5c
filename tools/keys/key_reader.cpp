#include "key_reader.hpp"

#include <cstdint>
#include <shardring/migration/postgres/uuid.hpp>
#include <utility>

#include "../terminal.hpp"
#include "records.hpp"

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

KeyReader::KeyReader(const KeyFile& file, KeyType type, std::size_t generated)
    : type_(std::move(type)), is_text_(type_.is_text()), uuids_(file.uuids), generated_(generated) {
    if (!file.path) return;
    lines_.emplace(*file.path);
    const bool is_judged = !file.lines_are_keys && !type_.is_compound();
    const std::vector<std::string_view> first = lines_->first_lines(is_judged ? 300 : 0);
    if (is_table(file)) {
        refuse_json(first, source());
        table_.emplace(*lines_, file);
        if (is_judged) refuse_records(table_->first_keys(), source());
        return;
    }
    refuse_records(first, source());
    if (is_judged && is_text_ && !likely_delimiters(*lines_).empty()) {
        remark(quote(source()) +
               " looks like a table, but each whole line is taken as a key; choose a column with "
               "--key-column");
    }
}

std::string KeyReader::source() const {
    if (lines_) return lines_->source();
    return is_text_ ? "user:1, user:2, ..." : "the integers from 1";
}

bool KeyReader::generate() {
    record_.key = is_text_ ? DynamicKey(concat("user:", count_ + 1)) : DynamicKey(count_ + 1);
    return ++count_ <= generated_;
}

std::optional<std::string_view> KeyReader::next_listed() {
    if (table_) {
        if (!table_->next()) return std::nullopt;
        record_.size = table_->size();
        return table_->key();
    }
    while (const auto line = lines_->next()) {
        std::string_view trimmed = *line;
        while (trimmed.starts_with(' ') || trimmed.starts_with('\t')) trimmed.remove_prefix(1);
        while (trimmed.ends_with(' ') || trimmed.ends_with('\t')) trimmed.remove_suffix(1);
        if (trimmed.empty()) {
            ++empty_;
            continue;
        }
        if (!is_text_) return trimmed;
        padded_ += trimmed.size() < line->size() ? 1U : 0U;
        return line;
    }
    return std::nullopt;
}

bool KeyReader::next() {
    if (!lines_) return generate();
    if (const auto written = next_listed()) {
        if (++count_ % (1U << 22) == 0) show_progress(concat("reading: ", count_, " keys"));
        if (is_text_ && !uuids_) {
            record_.key.assign(*written);
            return true;
        }
        try {
            record_.key = uuids_ ? DynamicKey(Uuid(*written).text()) : parse_key(type_, *written);
        } catch (const Error& error) {
            lines_->refuse(table_ ? table_->line() : lines_->line(),
                           concat("is no key: ", error.cause()));
        }
        return true;
    }
    show_progress("");
    if (count_ == 0) fail(ErrorCode::bad_format, quote(source()), " has no keys");
    if (const std::size_t empty = table_ ? table_->empty_rows() : empty_; empty > 0)
        remark(concat("skipped ", empty, empty == 1 ? " line" : " lines", " with an empty key"));
    if (padded_ > 0)
        remark(concat(padded_,
                      " keys start or end with a space or a tab, which counts as part of the key"));
    return false;
}

}  // namespace tool
