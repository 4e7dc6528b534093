#pragma once

#include <span>
#include <vector>

namespace ppl::loop {

/// Divides some pieces of work between an earlier loop and a later one, so that the least passes
/// from one to the other through memory. It is a minimum cut of a flow network.
class Cut {
public:
  explicit Cut(int pieces);

  void keepEarly(int piece) { connect(source, piece + ends, unbounded); }
  void keepLate(int piece) { connect(piece + ends, sink, unbounded); }
  /// `second` cannot be in the earlier loop unless `first` is.
  void order(int first, int second) { connect(second + ends, first + ends, unbounded); }
  /// It costs this much unless all these pieces are in one loop.
  void join(std::span<const int> pieces, double cost);

  /// Whether each piece is in the earlier loop. Of the cheapest answers, this has the fewest there.
  std::vector<bool> solve();

private:
  static constexpr int source = 0, sink = 1, ends = 2;
  static constexpr double unbounded = 0x1p100;

  struct Edge {
    int to;
    double capacity;
  };

  int addVertex();
  void connect(int from, int to, double capacity);
  /// For each vertex, the edge by which a path with spare capacity reaches it, or -1.
  std::vector<int> search() const;

  int pieces_;
  /// Edge 2i + 1 is the reverse of edge 2i.
  std::vector<Edge> edges_;
  std::vector<std::vector<int>> leaving_;
};

} // namespace ppl::loop
