#include "log/descriptor.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "scratch.hpp"

namespace clprof::log {
namespace {

class ReadDescriptor : public testing::Test {
 protected:
  void SetUp() override {
    test::write_file(path, "0123456789");
    ASSERT_EQ(file.open_to_read(path), 0);
  }

  std::string read(size_t size, uint64_t offset) {
    std::string bytes(size, '\0');
    bytes.resize(file.read(bytes.data(), size, offset));
    return bytes;
  }

  // As a host does that closes all descriptors and then opens files.
  int give_number_to_host() {
    const int number = file.number();
    const int hosts = open("/dev/zero", O_RDONLY);
    EXPECT_EQ(dup2(hosts, number), number);
    close(hosts);
    return number;
  }

  test::Scratch scratch;
  std::string path = scratch / "program";
  Descriptor file;
};

TEST_F(ReadDescriptor, StopsAtTheEnd) {
  EXPECT_EQ(read(4, 8), "89");
  EXPECT_EQ(read(4, 10), "");
}

TEST_F(ReadDescriptor, LeavesTheLowNumbersToTheHost) { EXPECT_GE(file.number(), 200); }

TEST_F(ReadDescriptor, ReopensReadOnlyWhenTheHostTookItsNumber) {
  const int hosts = give_number_to_host();
  EXPECT_EQ(read(3, 2), "234");
  EXPECT_EQ(fcntl(file.number(), F_GETFL) & O_ACCMODE, O_RDONLY);
  close(hosts);
}

TEST_F(ReadDescriptor, DoesNotCloseTheHostsFile) {
  const int hosts = give_number_to_host();
  file.close();
  EXPECT_EQ(close(hosts), 0);
}

TEST_F(ReadDescriptor, ReadsNothingOnceItsFileIsGone) {
  close(file.number());
  unlink(path.c_str());
  EXPECT_EQ(read(3, 0), "");
  EXPECT_EQ(Descriptor().open_to_read(path), ENOENT);
}

}  // namespace
}  // namespace clprof::log
