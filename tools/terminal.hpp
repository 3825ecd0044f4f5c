#pragma once

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <shardring/store/json/view.hpp>
#include <shardring/store/text.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "progress_line.hpp"

// What the tool prints, and how it fails.
namespace tool {

using shardring::ErrorCode;
using shardring::Json;
using shardring::json_text;
using shardring::text::concat;
using shardring::text::quote;
using Strings = std::vector<std::string>;

template <class... Parts>
[[noreturn]] void fail(ErrorCode code, const Parts&... parts) {
    throw shardring::Error(code, concat(parts...));
}

/// Runs `work`, and puts `place`, such as a file and a line, in front of its error.
template <class Work>
auto at(const std::string& place, const Work& work) {
    try {
        return work();
    } catch (const shardring::Error& error) {
        fail(error.code(), shardring::text::printable(place), ": ", error.cause());
    }
}

/// An empty text clears it.
inline void show_progress(const std::string& line) { ProgressLine::get().show(line); }

/// For what is no result and no error.
inline void remark(const std::string& words) {
    ProgressLine::get().make_way([&] { std::cerr << "shardring: " << words << '\n'; });
}

/// Appends a key or an id as one field of a line. A backslash is doubled, and control characters
/// and bytes that are not UTF-8 become \xNN, so that two keys never look alike.
inline void append_field(std::string& line, std::string_view bytes) {
    if (std::ranges::all_of(bytes,
                            [](char byte) { return byte >= ' ' && byte <= '~' && byte != '\\'; })) {
        line += bytes;
        return;
    }
    std::string doubled;
    for (const char byte : bytes) doubled.append(byte == '\\' ? 2 : 1, byte);
    line += shardring::text::printable(doubled);
}

/// A count or a size, which is whole where it can be.
inline Json json_amount(double amount) {
    return amount < 0x1p53 && amount == std::floor(amount) ? Json(static_cast<std::int64_t>(amount))
                                                           : Json(amount);
}

inline std::string amount_text(double amount) {
    return shardring::text::fixed(amount, amount == std::floor(amount) ? 0 : 2);
}

inline std::string memory_text(std::size_t bytes) {
    const double kibibytes = static_cast<double>(bytes) / 1024;
    return kibibytes < 1024 ? shardring::text::fixed(kibibytes, 1) + " KiB"
                            : shardring::text::fixed(kibibytes / 1024, 1) + " MiB";
}

/// Only ASCII, so that no key can act on a terminal.
inline std::string json_line(const Json& json, int indent = -1) {
    return json.dump(indent, ' ', true) + "\n";
}

inline void print(std::string_view output) {
    ProgressLine::get().make_way(
        [&] { std::cout.write(output.data(), static_cast<std::streamsize>(output.size())); });
    if (!std::cout) fail(ErrorCode::io_failure, "cannot write to standard output");
}

/// A command's result, in the form that was asked for.
inline void print_result(bool as_json, const Json& json, const std::string& plain) {
    show_progress("");
    print(as_json ? json_line(json, 2) : plain);
}

/// Gathers many lines into few writes.
class Lines {
public:
    void end_line() {
        if (buffer.size() >= 1 << 16) flush();
    }

    void flush() {
        print(buffer);
        buffer.clear();
    }

    std::string buffer;
};

}  // namespace tool
