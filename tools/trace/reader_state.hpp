// All that a Reader holds. It is also the keel_trace that exporters and analysers get.
#pragma once

#include <mutex>
#include <trace/reader.hpp>

#include "decoder.hpp"
#include "listing.hpp"
#include "locations.hpp"
#include "process.hpp"
#include "sample_files.hpp"
#include "sorter.hpp"

namespace keel::trace {

struct Reader::State : keel_trace {
    State(Reader& reader, const std::filesystem::path& path, const Cut& wanted);

    static State& of(const keel_trace* trace) {
        return *static_cast<State*>(const_cast<keel_trace*>(trace));
    }
    void open_processes();
    uint64_t shift_of(const std::string& host, const std::string& boot_id, uint64_t boot_wall_ns);
    void open_samples();
    void name_agents(Process& process);
    void fill_view();

    bool passes_cut(keel_event& event) const;
    ProcessSummary decode(uint32_t index, const StoredVisitor& visit, const ProcessPass& how,
                          TimeCheck* times = nullptr);
    void read_all(double share_of_progress, const StoredVisitor& visit, const bool& going);
    void count(const keel_event& event);
    void sample(const keel_event& event);
    template <class Visit>
    void visit_all(keel_order order, const Visit& visit, const Types& types = {});

    Reader& owner;
    std::filesystem::path directory;
    Cut cut;
    std::string run;
    Listing listing;
    Schemas schemas;
    std::vector<char> kind_passes;
    Libraries libraries;
    Locations locations{libraries};
    StackStore stack_store{libraries};
    bool gave_samples = false;
    std::vector<std::unique_ptr<Process>> processes;
    std::unique_ptr<SampleFiles> samples;
    std::map<std::string, uint64_t> boot_times;  ///< by the wall clock, for each host
    std::unique_ptr<Sorter> filled;              ///< by KEEL_ORDER_ANY_BEFORE_TIME
    bool resolves_everything = false;
    uint64_t begin_ns = 0;
    HostClock clock;
    std::mutex damage_mutex;
    std::set<std::string> damage;
    Progress progress = [](double) {};
    Links links;
    PassSoFar pass;
    uint64_t until_sample = 1;
};

}  // namespace keel::trace
