#include "page/job.hpp"

namespace keel::analysis::page {

RankRows::RankRows(const std::vector<Process>& processes, uint64_t duration_ns)
    : duration_ns_(duration_ns) {
    constexpr size_t most_letters = 800'000;
    for (const Process& each : processes) {
        if (each.view->rank < 0 || each.facts == nullptr) continue;
        RankRow& row = rows_.try_emplace(each.view->rank, RankRow{&each}).first->second;
        if (each.facts->events > row.process->facts->events) row.process = &each;
    }
    step_count_ = std::clamp<size_t>(most_letters / (rows_.size() + 1), 100, 1000);
}

void RankRows::on_state(const keel_stretch& stretch) {
    const bool is_gpu = stretch.agent != KEEL_NONE;
    if (rows_.size() < 2 || stretch.state == KEEL_STATE_NOT_RECORDED ||
        (!is_gpu && stretch.tid != process->view->pid))
        return;
    std::optional<Times>& times = times_[is_gpu];
    if (!times) times = {{duration_ns_, step_count_}, {duration_ns_, step_count_}};
    const Stretch when = process->clock({stretch.begin_ns, stretch.end_ns});
    times->known.add(when);
    if (stretch.state == KEEL_STATE_WAITING_FOR_RANK ||
        stretch.state == KEEL_STATE_GPU_COMMUNICATION)
        times->communicating.add(when);
}

void RankRows::end_process() {
    const auto all_times = std::exchange(times_, {});
    const auto found = rows_.find(process->view->rank);
    if (found == rows_.end() || found->second.process != process) return;
    RankRow& row = found->second;
    row.letters.assign(step_count_, letter_of(0, 0));
    const uint64_t step_ns = Steps::length_of_step(duration_ns_, step_count_);
    for (const std::optional<Times>& times : all_times) {
        if (!times) continue;
        double known_ns = 0;
        double communicating_ns = 0;
        for (size_t step = 0; step < step_count_; ++step) {
            const uint64_t known = times->known[step];
            if (known >= step_ns / 2)
                row.letters[step] =
                    std::max(row.letters[step], letter_of(times->communicating[step], known));
            known_ns += static_cast<double>(known);
            communicating_ns += static_cast<double>(times->communicating[step]);
        }
        row.fraction = std::max(row.fraction, communicating_ns / std::max(known_ns, 1.0));
    }
}

Json RankRows::to_json(size_t most_rows) const {
    if (rows_.size() < 2 || most_rows == 0) return nullptr;
    const size_t every = (rows_.size() + most_rows - 1) / most_rows;
    Json rows = Json::array();
    for (size_t index = 0; const auto& [rank, row] : rows_)
        if (index++ % every == 0)
            rows.push_back({rank, std::round(row.fraction * 1e4) / 1e4, row.letters});
    return {{"step_ns", Steps::length_of_step(duration_ns_, step_count_)},
            {"rank_count", rows_.size()},
            {"rows", std::move(rows)}};
}

Json traffic_of(const Report& report, size_t most_side) {
    std::vector<Row> pairs = rows_of(report.tables, "traffic");
    uint64_t bytes_left_out = 0;
    uint64_t rank_count = 0;
    std::erase_if(pairs, [&](const Row& pair) {
        const bool is_known = std::holds_alternative<uint64_t>(*pair.cell("from_rank"));
        bytes_left_out += is_known ? 0 : pair.integer("bytes");
        return !is_known;
    });
    for (const Row& pair : pairs)
        rank_count = std::max(
            {rank_count, report.ranks, pair.integer("from_rank") + 1, pair.integer("to_rank") + 1});
    if (pairs.empty() || most_side == 0) return nullptr;

    const uint64_t ranks_in_cell = (rank_count + most_side - 1) / most_side;
    std::map<std::pair<uint64_t, uint64_t>, std::array<uint64_t, 3>> totals;
    for (const Row& pair : pairs) {
        auto& cell = totals[{pair.integer("from_rank") / ranks_in_cell,
                             pair.integer("to_rank") / ranks_in_cell}];
        cell = {cell[0] + pair.integer("bytes"), cell[1] + pair.integer("messages"),
                cell[2] + pair.integer("wait_ns")};
    }
    Json cells = Json::array();
    for (const auto& [ranks, sums] : totals)
        cells.push_back({ranks.first, ranks.second, sums[0], sums[1], sums[2]});
    return {{"rank_count", rank_count},
            {"ranks_in_cell", ranks_in_cell},
            {"bytes_left_out", bytes_left_out},
            {"cells", std::move(cells)}};
}

}  // namespace keel::analysis::page
