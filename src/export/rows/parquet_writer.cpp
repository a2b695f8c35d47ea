#include "export/rows/parquet_writer.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "support/error.hpp"

namespace clprof::exports {
namespace {

std::string writer_path() {
  constexpr const char* kName = "clprof-parquet";
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  // The second is its place in a build folder.
  for (const auto& path : {folder / kName, folder / "../../src/python" / kName}) {
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) return path;
  }
  throw Error("{}: not found. Parquet needs this program: install clprof again, without -Dparquet=disabled",
              (folder / kName).string());
}

}  // namespace

ParquetWriter::ParquetWriter() {
  std::string path = writer_path();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_system_error(path, "run");
  socket_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO})
    posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  std::string flag = "--serve";
  const std::array<char*, 3> arguments{path.data(), flag.data(), nullptr};
  const int error = posix_spawn(&child_, path.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  errno = error;
  if (error != 0) throw_system_error(path, "run");
  expect_answer("Parquet");
}

ParquetWriter::~ParquetWriter() {
  close(socket_);
  waitpid(child_, nullptr, 0);
}

void ParquetWriter::write(TableRows& rows, OutputFile& out) {
  send(BatchStream::text(out.path_to_fill()), out.name());
  BatchStream stream([&](std::string_view bytes) { send(bytes, out.name()); });
  stream.begin(rows.headings());
  rows.drain([&](const Batch& batch) { stream.add(batch); });
  stream.end();
  expect_answer(out.name());
}

void ParquetWriter::send(std::string_view bytes, const std::string& subject) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) expect_answer(subject);  // it has given up, and says why
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

void ParquetWriter::expect_answer(const std::string& subject) {
  std::string line;
  char letter = 0;
  while (read(socket_, &letter, 1) == 1 && letter != '\n') line += letter;
  if (letter != '\n') line = "clprof-parquet, which needs Python 3.10 or later, ended early";
  if (!line.empty()) throw Error("{}: cannot write: {}", subject, line);
}

}  // namespace clprof::exports
