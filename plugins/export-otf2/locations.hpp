// The system tree, the location groups and the locations.
//
// The rows are those of the other timeline formats, in each of which spans nest. As in Score-P's
// archives, the location group and the main thread of MPI rank N both have the reference N.
#pragma once

#include <exporting/timeline.hpp>

#include "definitions.hpp"
#include "omissions.hpp"
#include "ranks.hpp"

namespace keel::otf2 {

class Locations {
public:
    Locations(const keel_trace& trace, const Ranks& ranks, Definitions& definitions,
              Omissions& omissions)
        : trace_(trace),
          definitions_(definitions),
          timeline_(trace),
          places_(trace),
          main_threads_(trace.process_count),
          machine_(add_node("machine", "machine", OTF2_SYSTEM_TREE_DOMAIN_MACHINE,
                            OTF2_UNDEFINED_SYSTEM_TREE_NODE)) {
        for (const Ranks::Slot& slot : ranks.slots()) {
            std::string name = "MPI Rank " + std::to_string(slot.rank);
            if (ranks.jobs().size() > 1) name += " of job " + std::to_string(slot.job + 1);
            if (!slot.process) ++omissions[Omission::unrecorded_rank];
            definitions.participants[OTF2_PARADIGM_MPI].add(
                slot.process ? add_process(*slot.process, name)
                             : add_process_group(name + " (not recorded)", "unknown"));
        }
        for (uint32_t index = 0; index < trace.process_count; ++index) {
            if (ranks.slot_of(index)) continue;
            const keel_process& process = *trace.process(&trace, index);
            base::Text name;
            if (process.rank >= 0) name << "Rank " << process.rank << ": ";
            name << base::base_name(process.program) << ' ' << process.pid;
            add_process(index, name.view());
        }
        // Readers refuse an archive with no location.
        if (definitions.locations.empty()) add_process_group("no process", "unknown");
    }

    /// Events must come in the order of time.
    OTF2_LocationRef of(const keel_event& event) {
        const exporting::Row& row = timeline_.place(event);
        if (row.index >= by_row_.size()) by_row_.resize(row.index + 1, OTF2_UNDEFINED_LOCATION);
        OTF2_LocationRef& location = by_row_[row.index];
        if (location == OTF2_UNDEFINED_LOCATION) location = add_row(row, event);
        return location;
    }

    [[nodiscard]] OTF2_LocationRef main_thread(uint32_t process) const {
        return main_threads_[process];
    }

private:
    OTF2_SystemTreeNodeRef add_node(std::string_view name, const char* class_name,
                                    OTF2_SystemTreeDomain domain, OTF2_SystemTreeNodeRef parent) {
        Strings& strings = definitions_.strings;
        return definitions_.nodes.add({strings.add(name), strings.add(class_name), domain, parent});
    }
    OTF2_LocationGroupRef add_group(const LocationGroup& group) {
        definitions_.groups.push_back(group);
        return static_cast<OTF2_LocationGroupRef>(definitions_.groups.size() - 1);
    }
    OTF2_LocationRef add_location(std::string_view name, OTF2_LocationType type,
                                  OTF2_LocationGroupRef group) {
        definitions_.locations.push_back({definitions_.strings.add(name), type, group});
        return definitions_.locations.size() - 1;
    }

    /// Both return the main thread.
    OTF2_LocationRef add_process_group(std::string_view name, std::string_view host) {
        const OTF2_LocationGroupRef group =
            add_group({definitions_.strings.add(name), OTF2_LOCATION_GROUP_TYPE_PROCESS,
                       add_node(host, "node", OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY, machine_)});
        return add_location("Master thread", OTF2_LOCATION_TYPE_CPU_THREAD, group);
    }
    OTF2_LocationRef add_process(uint32_t index, std::string_view name) {
        return main_threads_[index] = add_process_group(name, trace_.process(&trace_, index)->host);
    }

    OTF2_LocationGroupRef gpu_group(OTF2_LocationGroupRef process_group, std::string_view gpu) {
        const OTF2_SystemTreeNodeRef node =
            add_node(gpu, "accelerator", OTF2_SYSTEM_TREE_DOMAIN_ACCELERATOR_DEVICE,
                     definitions_.groups[process_group].node);
        const auto [entry, is_new] = gpu_groups_.try_emplace({process_group, node});
        if (is_new) {
            const std::string name =
                std::string(gpu) + " of " +
                definitions_.strings.as_utf8(definitions_.groups[process_group].name);
            entry->second = add_group({definitions_.strings.add(name),
                                       OTF2_LOCATION_GROUP_TYPE_ACCELERATOR, node, process_group});
        }
        return entry->second;
    }

    OTF2_LocationRef add_row(const exporting::Row& row, const keel_event& event) {
        OTF2_LocationGroupRef group = definitions_.locations[main_threads_[event.process]].group;
        OTF2_LocationType type = OTF2_LOCATION_TYPE_CPU_THREAD;
        if (row.kind == exporting::Row::Kind::thread)
            return event.tid == trace_.process(&trace_, event.process)->pid
                       ? main_threads_[event.process]
                       : add_location(row.title + ' ' + std::to_string(event.tid), type, group);

        const exporting::Place place = places_.of(event);
        const std::string_view agent =
            place.agent != KEEL_NONE ? trace_.agent_name(&trace_, event.process, place.agent) : "";
        if (!agent.empty() && !agent.starts_with("CPU ")) {
            group = gpu_group(group, agent);
            type = OTF2_LOCATION_TYPE_ACCELERATOR_STREAM;
        }
        // A named track may also get spans, which a metric location cannot hold.
        if (event.schema->shape == KEEL_SHAPE_COUNTER && !place.on_thread() && place.name.empty() &&
            (place.queue & place.stream) == KEEL_NONE)
            type = OTF2_LOCATION_TYPE_METRIC;
        // A track has several rows where its spans overlap.
        const int number = ++rows_with_title_[{group, row.title}];
        return add_location(number == 1 ? row.title : row.title + " #" + std::to_string(number),
                            type, group);
    }

    const keel_trace& trace_;
    Definitions& definitions_;
    exporting::Timeline timeline_;
    exporting::Places places_;
    std::vector<OTF2_LocationRef> main_threads_;
    OTF2_SystemTreeNodeRef machine_;
    std::vector<OTF2_LocationRef> by_row_;
    std::map<std::pair<OTF2_LocationGroupRef, OTF2_SystemTreeNodeRef>, OTF2_LocationGroupRef>
        gpu_groups_;
    std::map<std::pair<OTF2_LocationGroupRef, std::string>, int> rows_with_title_;
};

}  // namespace keel::otf2
