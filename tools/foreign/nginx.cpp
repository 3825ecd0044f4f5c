#include <set>
#include <shardring/compat/nginx.hpp>

#include "foreign.hpp"

namespace tool {
namespace {

using namespace shardring;

struct Directive {
    std::size_t line = 0;
    Strings words{};
    /// ';', '{' or '}'.
    char end = ';';
};

class DirectiveReader {
public:
    explicit DirectiveReader(std::string_view config) : rest_(config) {}

    std::optional<Directive> next() {
        Directive directive;
        while (!rest_.empty()) {
            if (rest_[0] == '#') {
                rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
            } else if (is_space(rest_[0])) {
                take();
            } else if (rest_[0] == ';' || rest_[0] == '{' || rest_[0] == '}') {
                directive.end = take();
                if (directive.words.empty() != (directive.end == '}'))
                    fail(ErrorCode::bad_format, "line ", line_, ": unexpected ",
                         quote({&directive.end, 1}));
                return directive;
            } else {
                if (directive.words.empty()) directive.line = line_;
                directive.words.push_back(word());
            }
        }
        if (!directive.words.empty())
            fail(ErrorCode::bad_format, "line ", directive.line,
                 ": the file ends inside a directive");
        return std::nullopt;
    }

private:
    static bool is_space(char byte) {
        return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
    }

    char take() {
        const char byte = rest_[0];
        line_ += byte == '\n' ? 1U : 0U;
        rest_.remove_prefix(1);
        return byte;
    }

    std::string word() {
        const char mark = rest_[0] == '"' || rest_[0] == '\'' ? take() : '\0';
        std::string found;
        // As in nginx, "${" opens a variable and not a block, and "}" does not end a word.
        const auto ends = [&](char byte) {
            return mark != 0
                       ? byte == mark
                       : is_space(byte) || byte == ';' || (byte == '{' && !found.ends_with('$'));
        };
        while (!rest_.empty() && !ends(rest_[0])) {
            if (rest_[0] == '\\' && rest_.size() > 1) take();
            found += take();
        }
        if (mark != 0 && !rest_.empty()) take();
        return found;
    }

    std::string_view rest_;
    std::size_t line_ = 1;
};

compat::Server read_nginx_server(const Strings& words) {
    std::uint32_t weight = 1;
    for (std::size_t i = 2; i < words.size(); ++i) {
        const std::string name = words[i].substr(0, words[i].find('='));
        const auto number =
            text::parse_integer<std::uint32_t>(words[i].substr(words[i].find('=') + 1));
        if (name == "weight" && number) {
            weight = *number;
        } else if (name != "max_fails" && name != "fail_timeout" && name != "max_conns") {
            fail(ErrorCode::unsupported, "cannot reproduce a server with ", quote(words[i]));
        }
    }
    return compat::nginx_server(words[1], weight);
}

Map read_upstream(const std::vector<Directive>& block) {
    std::vector<compat::Server> servers;
    bool consistent = false;
    for (std::size_t i = 1; i < block.size(); ++i) {
        const Strings& words = block[i].words;
        at(concat("line ", block[i].line), [&] {
            if (words[0] == "server" && words.size() > 1) {
                servers.push_back(read_nginx_server(words));
            } else if (words[0] == "hash" && words.size() == 3 && words[2] == "consistent") {
                consistent = true;
            } else if (words[0] != "zone" && !words[0].starts_with("keepalive")) {
                fail(ErrorCode::unsupported, "cannot reproduce ", quote(words[0]),
                     words[0] == "hash" ? " without \"consistent\"" : " in an upstream");
            }
        });
    }
    if (!consistent || servers.empty())
        fail(ErrorCode::unsupported, "line ", block[0].line, ": this upstream has no ",
             consistent ? "server" : "\"hash KEY consistent\"");
    return Foreign(compat::nginx(servers), "nginx");
}

}  // namespace

Map read_nginx(const std::string& config, const std::string& upstream) {
    std::map<std::string, std::vector<Directive>> upstreams;
    std::vector<Directive>* open = nullptr;
    int depth = 0;
    for (DirectiveReader reader(config); const auto directive = reader.next();) {
        depth += directive->end == '{' ? 1 : (directive->end == '}' ? -1 : 0);
        if (directive->end == '}') {
            open = nullptr;
        } else if (directive->end == '{' && directive->words[0] == "upstream" &&
                   directive->words.size() == 2) {
            open = &upstreams[directive->words[1]];
            if (!open->empty())
                fail(ErrorCode::bad_format, "line ", directive->line,
                     ": a second upstream is called ", quote(directive->words[1]));
        }
        if (open != nullptr) open->push_back(*directive);
    }
    if (depth != 0) fail(ErrorCode::bad_format, "its braces do not match");
    return read_upstream(choose(
        upstreams, upstream, "upstream (includes are not followed; \"nginx -T\" prints them all)"));
}

}  // namespace tool
