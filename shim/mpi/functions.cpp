#include "mpi/functions.hpp"

namespace clprof::shim::mpi {
namespace {

struct Row {
  const char* name;
  const char* signature = "";
  unsigned traits = 0;
};

// Each also has a form that does not block, such as MPI_Ibcast, and a persistent one, MPI_Bcast_init.
constexpr auto kExchanges = std::to_array<Row>({
    {"MPI_Barrier", "C"},
    {"MPI_Bcast", "....C"},
    {"MPI_Reduce", "......C"},
    {"MPI_Allreduce", ".....C"},
    {"MPI_Reduce_scatter", ".....C"},
    {"MPI_Reduce_scatter_block", ".....C"},
    {"MPI_Scan", ".....C"},
    {"MPI_Exscan", ".....C"},
    {"MPI_Gather", ".......C"},
    {"MPI_Gatherv", "........C"},
    {"MPI_Scatter", ".......C"},
    {"MPI_Scatterv", "........C"},
    {"MPI_Allgather", "......C"},
    {"MPI_Allgatherv", ".......C"},
    {"MPI_Alltoall", "......C"},
    {"MPI_Alltoallv", "........C"},
    {"MPI_Alltoallw", "........C"},
    {"MPI_Neighbor_allgather", "......C"},
    {"MPI_Neighbor_allgatherv", ".......C"},
    {"MPI_Neighbor_alltoall", "......C"},
    {"MPI_Neighbor_alltoallv", "........C"},
    {"MPI_Neighbor_alltoallw", "........C"},
});

constexpr auto kOtherBlockingCollectives = std::to_array<Row>({
    {"MPI_Comm_dup", "Cc", kDuplicates},
    {"MPI_Comm_dup_with_info", "C.c", kDuplicates},
    {"MPI_Comm_create", "C.c"},
    {"MPI_Comm_split", "C..c"},
    {"MPI_Comm_split_type", "C...c"},
    {"MPI_Cart_create", "C....c"},
    {"MPI_Cart_sub", "C.c"},
    {"MPI_Graph_create", "C....c"},
    {"MPI_Dist_graph_create", "C.......c"},
    {"MPI_Dist_graph_create_adjacent", "C........c"},
    {"MPI_Intercomm_merge", "C.c"},
    // What these make has members outside their communicator.
    {"MPI_Intercomm_create", "C....c"},
    {"MPI_Comm_accept", "...Cc"},
    {"MPI_Comm_connect", "...Cc"},
    {"MPI_Comm_spawn", ".....Cc"},
    {"MPI_Comm_spawn_multiple", "......Cc"},
    {"MPI_Comm_set_info", "C"},
    {"MPI_Comm_free", "C", kFrees},
    {"MPI_Comm_disconnect", "C", kFrees},

    {"MPI_File_open", "C...f"},
    {"MPI_File_close", "F", kFrees},
    {"MPI_File_set_atomicity", "F"},
    {"MPI_File_set_info", "F"},
    {"MPI_File_set_size", "F"},
    {"MPI_File_set_view", "F"},
    {"MPI_File_preallocate", "F"},
    {"MPI_File_seek_shared", "F"},
    {"MPI_File_sync", "F"},
    {"MPI_File_read_all", "F"},
    {"MPI_File_read_all_begin", "F"},
    {"MPI_File_read_all_end", "F"},
    {"MPI_File_read_at_all", "F"},
    {"MPI_File_read_at_all_begin", "F"},
    {"MPI_File_read_at_all_end", "F"},
    {"MPI_File_read_ordered", "F"},
    {"MPI_File_read_ordered_begin", "F"},
    {"MPI_File_read_ordered_end", "F"},
    {"MPI_File_write_all", "F"},
    {"MPI_File_write_all_begin", "F"},
    {"MPI_File_write_all_end", "F"},
    {"MPI_File_write_at_all", "F"},
    {"MPI_File_write_at_all_begin", "F"},
    {"MPI_File_write_at_all_end", "F"},
    {"MPI_File_write_ordered", "F"},
    {"MPI_File_write_ordered_begin", "F"},
    {"MPI_File_write_ordered_end", "F"},

    {"MPI_Win_create", "....Cw"},
    {"MPI_Win_create_dynamic", ".Cw"},
    {"MPI_Win_allocate", "...C.w"},
    {"MPI_Win_allocate_shared", "...C.w"},
    {"MPI_Win_fence", ".W"},
    {"MPI_Win_set_info", "W"},
    {"MPI_Win_free", "W", kFrees},
});

constexpr auto kOtherBlocking = std::to_array<Row>({
    // These are collectives too, but of no communicator that their ranks have in common.
    {"MPI_Init", "", kStartsMpi},
    {"MPI_Init_thread", "", kStartsMpi},
    {"MPI_Finalize"},
    {"MPI_Comm_create_group", "C.Tc"},
    {"MPI_Comm_create_from_group", "....c"},
    {"MPI_Intercomm_create_from_groups", ".......c"},
    {"MPI_Comm_join", ".c"},

    {"MPI_Send", "...DTC"},
    {"MPI_Rsend", "...DTC"},
    {"MPI_Ssend", "...DTC", kSynchronous},
    {"MPI_Bsend", "...DTC", kBuffered},
    {"MPI_Recv", "...SUCs"},
    {"MPI_Sendrecv", "...DT...SUCs"},
    {"MPI_Sendrecv_replace", "...DTSUCs"},
    {"MPI_Probe", "SUCs", kLeavesMessage},
    {"MPI_Mprobe", "SUC.s"},
    {"MPI_Mrecv"},
    {"MPI_Buffer_detach"},
    {"MPI_Wait", "qs"},
    {"MPI_Waitall", "Nqs"},
    {"MPI_Waitany", "Nqis"},
    {"MPI_Waitsome", "Nqnis"},

    {"MPI_Win_start"},
    {"MPI_Win_complete"},
    {"MPI_Win_wait"},
    {"MPI_Win_lock"},
    {"MPI_Win_lock_all"},
    {"MPI_Win_unlock"},
    {"MPI_Win_unlock_all"},
    {"MPI_Win_flush"},
    {"MPI_Win_flush_all"},
});

constexpr auto kOtherNonblocking = std::to_array<Row>({
    {"MPI_Comm_idup", "Ccr", kCollective | kDuplicates},
    {"MPI_Comm_idup_with_info", "C.cr", kCollective | kDuplicates},
    {"MPI_File_iread_all", "F...r", kCollective},
    {"MPI_File_iread_at_all", "F....r", kCollective},
    {"MPI_File_iwrite_all", "F...r", kCollective},
    {"MPI_File_iwrite_at_all", "F....r", kCollective},

    {"MPI_Isend", "...DTCr"},
    {"MPI_Irsend", "...DTCr"},
    {"MPI_Issend", "...DTCr", kSynchronous},
    {"MPI_Ibsend", "...DTCr", kBuffered},
    {"MPI_Irecv", "...SUCr"},
    {"MPI_Isendrecv", "...DT...SUCr"},
    {"MPI_Isendrecv_replace", "...DTSUCr"},
    {"MPI_Iprobe", "SUCbs", kLeavesMessage},
    {"MPI_Improbe", "SUCb.s"},
    {"MPI_Imrecv", "....r"},
    {"MPI_Send_init", "...DTCr", kPersistent},
    {"MPI_Rsend_init", "...DTCr", kPersistent},
    {"MPI_Ssend_init", "...DTCr", kPersistent | kSynchronous},
    {"MPI_Bsend_init", "...DTCr", kPersistent | kBuffered},
    {"MPI_Recv_init", "...SUCr", kPersistent},

    {"MPI_Start", "q", kStartsRequests},
    {"MPI_Startall", "Nq", kStartsRequests},
    {"MPI_Cancel", "q", kCancelsRequests},
    {"MPI_Request_free", "q", kFreesRequests},
    {"MPI_Test", "qbs"},
    {"MPI_Testall", "Nqbs"},
    {"MPI_Testany", "Nqibs"},
    {"MPI_Testsome", "Nqnis"},
});

}  // namespace

Function::Function(const char* name, std::string_view signature, unsigned traits)
    : name_(name), traits_(traits) {
  for (size_t place = 0; place < signature.size(); ++place) {
    if (signature[place] != '.') places_[signature[place] - 'A'] = place + 1;
  }
}

void each_function(const std::function<void(const std::string&, const Function&)>& visit) {
  // Fortran's bindings call the PMPI_ names, and those that end in _c take large counts.
  const auto add = [&](const Row& row, const std::string& name, const char* more_arguments, unsigned traits) {
    const Function function(row.name, std::string(row.signature) + more_arguments, row.traits | traits);
    for (const std::string& symbol : {name, "P" + name, name + "_c", "P" + name + "_c"})
      visit(symbol, function);
  };
  for (const Row& row : kExchanges) {
    const std::string name = row.name;
    add(row, name, "", kCollective | kBlocks);
    add(row, "MPI_I" + std::string(1, static_cast<char>(name[4] - 'A' + 'a')) + name.substr(5), "r",
        kCollective);
    add(row, name + "_init", ".r", kCollective | kPersistent);
  }
  for (const Row& row : kOtherBlockingCollectives) add(row, row.name, "", kCollective | kBlocks);
  for (const Row& row : kOtherBlocking) add(row, row.name, "", kBlocks);
  for (const Row& row : kOtherNonblocking) add(row, row.name, "", 0);
}

}  // namespace clprof::shim::mpi
