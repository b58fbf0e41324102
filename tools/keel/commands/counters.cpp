// keel counters: the hardware counters and derived metrics that can be asked for.
#include <fmt/format.h>
#include <keel/ext/counters.h>
#include <strings.h>
#include <unistd.h>

#include <analysis/table.hpp>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

#include "../command.hpp"
#include "../services.hpp"

namespace keel::cli {
namespace {

struct CountersOptions {
    std::string search;
    std::string chip;
    std::string config_file;
    bool json = false;
};

struct OnChip {
    std::string chip;
    std::string block;
    uint32_t event;
    std::string formula;
};

struct Entry {
    std::string description;
    std::string unit;
    std::vector<OnChip> chips;

    [[nodiscard]] bool derived() const { return !chips.front().formula.empty(); }
};

using Entries = std::map<std::string, Entry>;

Entries read_entries(const CountersOptions& options) {
    const Provider provider = find_service(KEEL_COUNTERS_SERVICE, options.config_file);
    Entries entries;
    const auto keep = [](void* user, const keel_counter* counter) {
        Entry& entry = (*static_cast<Entries*>(user))[counter->name];
        entry.description = counter->description;
        entry.unit = counter->unit;
        entry.chips.push_back({counter->chip, counter->block, counter->event, counter->formula});
    };
    if (const char* failure =
            static_cast<const keel_counters*>(provider.table)
                ->list(provider.host, options.chip.empty() ? nullptr : options.chip.c_str(), keep,
                       &entries))
        throw UsageError(failure);
    std::erase_if(entries, [&](const auto& named) {
        return strcasestr(named.first.c_str(), options.search.c_str()) == nullptr &&
               strcasestr(named.second.description.c_str(), options.search.c_str()) == nullptr;
    });
    return entries;
}

void print_json(const Entries& entries) {
    using SortedJson = nlohmann::json;
    SortedJson list = SortedJson::array();
    for (const auto& [name, entry] : entries) {
        SortedJson& item = list.emplace_back();
        item["name"] = name;
        item["description"] = entry.description;
        item["unit"] = entry.unit;
        item["derived"] = entry.derived();
        for (const OnChip& on : entry.chips) {
            SortedJson& chip = item["chips"][on.chip];
            if (on.formula.empty()) {
                chip["block"] = on.block;
                chip["event"] = on.event;
            } else {
                chip["formula"] = on.formula;
            }
        }
    }
    fmt::print("{}\n", list.dump(2));
}

void print_table(const Entries& entries, bool derived) {
    analysis::Table table{
        .title = derived ? "Derived metrics" : "Hardware counters",
        .columns = {
            {"name", "name"}, {"chips", "chips"}, {"unit", "unit"}, {"help", "description"}}};
    for (const auto& [name, entry] : entries) {
        if (entry.derived() != derived) continue;
        std::string chips;
        for (const OnChip& on : entry.chips) chips += (chips.empty() ? "" : " ") + on.chip;
        table.rows.push_back({name, chips, entry.unit, entry.description});
    }
    if (!table.rows.empty())
        fmt::print("{}\n", analysis::format_table(table, analysis::terminal_width(STDOUT_FILENO)));
}

int run(const CountersOptions& options) {
    const Entries entries = read_entries(options);
    if (options.json) {
        print_json(entries);
    } else if (entries.empty()) {
        throw std::runtime_error("no counter's name or description has \"" + options.search + "\"");
    } else {
        print_table(entries, true);
        print_table(entries, false);
    }
    return 0;
}

}  // namespace

void add_counters(Command& keel) {
    auto options = std::make_shared<CountersOptions>();
    Command command = keel.subcommand("counters", "List hardware counters and derived metrics");
    command.positional("TEXT", options->search, "Only those with this in their name or description",
                       false);
    command.option("--chip", "NAME", options->chip,
                   "For this chip, such as gfx942, or \"all\"; else for this machine's GPUs");
    command.option("-c,--config", "FILE", options->config_file,
                   "A config whose pal-counters table names a catalogue of your own");
    command.flag("--json", options->json, "Print JSON, with event numbers and formulas");
    command.action([options] { return run(*options); });
}

}  // namespace keel::cli
