#pragma once

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <shardring/store/json/view.hpp>
#include <shardring/store/text.hpp>
#include <string>
#include <string_view>
#include <vector>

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

/// One line that rewrites itself, on a terminal only. An empty text clears it.
inline void show_progress(const std::string& line) {
    if (isatty(STDERR_FILENO) != 0) std::cerr << "\r\x1b[K" << line << std::flush;
}

/// Appends a key or an id as one field of a line. A backslash is doubled, and control characters
/// and bytes that are not UTF-8 become \xNN, so that two keys never look alike.
inline void append_field(std::string& line, std::string_view bytes) {
    if (std::ranges::all_of(bytes,
                            [](char byte) { return byte >= ' ' && byte <= '~' && byte != '\\'; })) {
        line += bytes;
        return;
    }
    const bool is_utf8 = shardring::text::decode_utf8(bytes, [](std::uint32_t) {});
    std::string doubled;
    for (const char byte : bytes) {
        if (byte == '\\') doubled += '\\';
        doubled += is_utf8 || static_cast<unsigned char>(byte) < 0x80
                       ? std::string(1, byte)
                       : "\\x" + shardring::text::to_hex({&byte, 1});
    }
    line += shardring::text::printable(doubled);
}

/// Only ASCII, so that no key can act on a terminal.
inline std::string json_line(const Json& json, int indent = -1) {
    return json.dump(indent, ' ', true) + "\n";
}

inline void print(std::string_view output) {
    if (!std::cout.write(output.data(), static_cast<std::streamsize>(output.size())))
        fail(ErrorCode::io_failure, "cannot write to standard output");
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
