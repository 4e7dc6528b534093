#include "Dialect/Loop/Transforms/Cut.h"

#include <algorithm>
#include <queue>

namespace ppl::loop {

Cut::Cut(int pieces) : pieces_(pieces), leaving_(pieces + ends) {}

int Cut::addVertex() {
  leaving_.emplace_back();
  return static_cast<int>(leaving_.size()) - 1;
}

void Cut::connect(int from, int to, double capacity) {
  leaving_[from].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({to, capacity});
  leaving_[to].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({from, 0});
}

void Cut::join(std::span<const int> pieces, double cost) {
  const int in = addVertex(), out = addVertex();
  connect(in, out, cost);
  for (int piece : pieces) {
    connect(piece + ends, in, unbounded);
    connect(out, piece + ends, unbounded);
  }
}

std::vector<int> Cut::search() const {
  std::vector<int> arrivals(leaving_.size(), -1);
  std::queue<int> pending({source});
  for (; !pending.empty() && arrivals[sink] < 0; pending.pop())
    for (int edge : leaving_[pending.front()])
      if (const auto [to, capacity] = edges_[edge];
          capacity > 0 && to != source && arrivals[to] < 0) {
        arrivals[to] = edge;
        pending.push(to);
      }
  return arrivals;
}

std::vector<bool> Cut::solve() {
  std::vector<int> arrivals = search();
  for (; arrivals[sink] >= 0; arrivals = search()) {
    std::vector<int> path;
    double flow = unbounded;
    for (int at = sink; at != source; at = edges_[path.back() ^ 1].to)
      flow = std::min(flow, edges_[path.emplace_back(arrivals[at])].capacity);
    for (int edge : path) {
      edges_[edge].capacity -= flow;
      edges_[edge ^ 1].capacity += flow;
    }
  }
  std::vector<bool> isEarly(pieces_);
  for (int piece = 0; piece < pieces_; ++piece)
    isEarly[piece] = arrivals[piece + ends] >= 0;
  return isEarly;
}

} // namespace ppl::loop
