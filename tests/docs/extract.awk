# Turns the C++ and JSON blocks of Markdown pages into tests, one for each page.
# A page's statements run in order in one function, so a block may use what an earlier one made.
# A block that starts with "struct" or "template", or has a main function, stands outside it.
function end_page() {
    if (page == "") return
    if (outside body != "")
        tests = tests "namespace page_" ++pages " {\n" outside "TEST_CASE(\"the code in " page " works\", \"[docs]\") {\n" \
                "const InScratchDirectory in_scratch;\nCHECK_NOTHROW([] {\n" body closers "}());\n}\n}\n"
    outside = body = closers = ""
}

FNR == 1 { end_page(); page = FILENAME; sub(/.*\//, "", page) }
/^```(cpp|json)$/ { language = substr($0, 4); block = ""; next }
language != "" && /^#include/ { includes = includes $0 "\n"; next }
language != "" && !/^```$/ { if (block $0 != "") block = block $0 "\n"; next }
language == "json" { body = body "load_any(R\"json(" block ")json\");\n" }
language == "cpp" {
    if (sub(/int main\(\)/, "void program()", block)) body = body "program();\n"
    if (block ~ /^(struct|template)/ || block ~ /void program/) outside = outside block
    else { body = body "{\n" block; closers = closers "}" }
}
{ language = "" }

END {
    end_page()
    print "#include \"docs/prelude.hpp\"\n" includes > output
    print "#pragma GCC diagnostic ignored \"-Wshadow\"\n#pragma GCC diagnostic ignored \"-Wunused-variable\"" > output
    print "#pragma GCC diagnostic ignored \"-Wunused-but-set-variable\"\n#pragma GCC diagnostic ignored \"-Wunused-parameter\"" > output
    print "// NOLINTBEGIN\n" tests "// NOLINTEND" > output
}
