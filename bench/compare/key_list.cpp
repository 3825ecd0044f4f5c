#include "key_list.hpp"

#include <array>
#include <cstdio>
#include <iostream>
#include <shardring/core/key.hpp>
#include <shardring/core/limits.hpp>
#include <shardring/store/files.hpp>

#include "progress.hpp"

namespace bench {

namespace detail = shardring::detail;

KeyList KeyList::generate(std::size_t count, bool integers) {
    KeyList keys(integers ? "the integers from 1" : "user:1, user:2, ...", integers);
    for (std::size_t i = 1; i <= count; ++i)
        keys.add_line(detail::concat(integers ? "" : "user:", i), i);
    return keys;
}

KeyList KeyList::read(const std::string& path, bool integers) {
    const bool piped = path == "-";
    const detail::File opened = piped ? nullptr : detail::open_file(path, false);
    if (!piped && !opened) detail::fail_file("read", path);
    std::FILE* file = piped ? stdin : opened.get();

    KeyList keys(piped ? "standard input" : path, integers);
    std::array<char, 65536> block{};
    std::string line;
    std::size_t number = 1;
    char previous = 0;
    while (const std::size_t count = std::fread(block.data(), 1, block.size(), file)) {
        for (const char byte : std::string_view(block.data(), count)) {
            if (byte == '\0')
                keys.refuse(number, "has a NUL byte; save the file as UTF-8, not UTF-16");
            if (byte != '\n' && byte != '\r') {
                if (line.size() == longest_line)
                    keys.refuse(number, detail::concat("is longer than ", longest_line, " bytes"));
                line += byte;
            } else if (byte == '\r' || previous != '\r') {
                keys.add_line(line, number++);
                line.clear();
            }
            previous = byte;
        }
    }
    if (std::ferror(file) != 0) detail::fail_file("read", path);
    keys.add_line(line, number);
    if (keys.hashed_.empty())
        detail::fail(shardring::ErrorCode::bad_format, detail::quote(keys.source_), " has no keys");
    if (keys.padded_ > 0) {
        show_progress("");
        std::cerr << "shardring: " << keys.padded_
                  << " keys start or end with a space or a tab, which counts as part of the key\n";
    }
    return keys;
}

std::vector<std::int64_t> KeyList::integers() const {
    std::vector<std::int64_t> values;
    if (!integers_) return values;
    for (const std::string_view bytes : hashed_)
        values.push_back(static_cast<std::int64_t>(detail::read_tail(bytes)));
    return values;
}

void KeyList::add_line(std::string_view line, std::size_t number) {
    if (number == 1 && (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff")))
        refuse(number, "starts as UTF-16 does; save the file as UTF-8");
    line = detail::without_byte_order_mark(line);  // on any line, for joined files
    const std::size_t start = line.find_first_not_of(" \t");
    if (start == std::string_view::npos) return;
    detail::check_limit(hashed_.size() + 1, most_keys, "keys");
    detail::check_limit(bytes_ += line.size(), most_key_bytes, "bytes of keys");
    if (hashed_.size() % 1'000'000 == 999'999)
        show_progress(detail::concat("reading: ", hashed_.size() + 1, " keys"));
    const std::string_view trimmed = line.substr(start, line.find_last_not_of(" \t") + 1 - start);
    if (!integers_) {
        padded_ += trimmed.size() < line.size() ? 1U : 0U;
        return hashed_.push_back(keep(line));
    }

    const auto as_signed = detail::parse_integer<std::int64_t>(trimmed);
    const auto word =
        as_signed ? detail::word_of(*as_signed) : detail::parse_integer<std::uint64_t>(trimmed);
    if (!word)
        refuse(number, detail::concat("is ", detail::quote(line), ", not an integer of 64 bits"));
    hashed_.push_back(keep(shardring::key_bytes(*word)));
    ordered_.push_back(keep(detail::concat(trimmed.starts_with('-') && *word != 0 ? "-" : "0",
                                           detail::view_of(detail::big_endian(*word)))));
}

std::string_view KeyList::keep(std::string_view bytes) {
    constexpr std::size_t block_size = 16 * longest_line;
    if (blocks_.empty() || blocks_.back().size() + bytes.size() > block_size)
        blocks_.emplace_back().reserve(block_size);
    const std::string_view block = blocks_.back() += bytes;
    return block.substr(block.size() - bytes.size());
}

void KeyList::refuse(std::size_t line, const std::string& fault) const {
    detail::fail(shardring::ErrorCode::bad_format, "line ", line, " of ", detail::quote(source_),
                 " ", fault);
}

}  // namespace bench
