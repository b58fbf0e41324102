// Names that have broken exporters, and what each must read back as.
#pragma once

#include <string>
#include <vector>

struct AwkwardName {
    std::string written;
    std::string read = written;
};

inline std::vector<AwkwardName> awkward_names() {
    std::string templates = "kernel";
    while (templates.size() < (64 << 10)) templates += "<std::pair<int, \"x\">, ";
    return {
        {"say \"hello\", 'world'"},
        {"two\nlines\r\n\tand \\ \x01\x1f\x7f"},
        {"=HYPERLINK(\"x\")"},
        {"+1"},
        {"-2"},
        {" @SUM(A1)"},
        {"'quoted"},
        {"x'); DROP TABLE keel_event; --"},
        {"größe 矩阵 🚀"},
        // The replacements are those of Python's bytes.decode(errors="replace").
        {"lone \xff\x80 overlong \xc0\xaf\xe0\x80 half \xed\xa0\x80 high \xf4\x90 cut \xf0\x9f\x9a",
         "lone �� overlong ���� half ��� high �� cut �"},
        {templates},
    };
}
