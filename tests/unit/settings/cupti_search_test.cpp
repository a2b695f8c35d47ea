#include "settings/cupti_search.hpp"

#include <gmock/gmock.h>

#include <map>
#include <optional>

#include "../scratch.hpp"

namespace clprof::settings {
namespace {

using Origin = CuptiCandidate::Origin;
using testing::ElementsAre;
using testing::IsEmpty;

class CuptiSearch : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name :
         {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "PATH", "PYTHONPATH", "PYTHONUSERBASE"}) {
      const char* const value = std::getenv(name);
      saved_[name] = value ? std::optional<std::string>(value) : std::nullopt;
      unsetenv(name);
    }
  }
  void TearDown() override {
    for (const auto& [name, value] : saved_)
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  std::string make(const std::string& name) const {
    std::string path = scratch / name;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path());
    test::write_file(path, "");
    return path;
  }

  // Leaves out what the machine itself has.
  std::vector<std::string> made_among(const std::vector<CuptiCandidate>& candidates) const {
    std::vector<std::string> paths;
    for (const CuptiCandidate& candidate : candidates) {
      if (candidate.path.starts_with(scratch / "")) paths.push_back(candidate.path);
    }
    return paths;
  }

  test::Scratch scratch;

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST_F(CuptiSearch, PrefersLoadedThenSettingThenPythonThenToolkit) {
  const std::string loaded = make("torch/libcupti-1a2b3c.so.12"), setting = make("mine.so"),
                    python = make("env/lib/python3.12/site-packages/nvidia/cu13/lib/libcupti.so.13"),
                    toolkit = make("cuda/extras/CUPTI/lib64/libcupti.so.12");
  setenv("CUDA_HOME", (scratch / "cuda").c_str(), 1);
  const auto found = cupti_candidates(setting, {make("libc.so.6"), loaded}, scratch / "env/bin/python");
  ASSERT_THAT(made_among(found), ElementsAre(loaded, setting, python, toolkit));
  EXPECT_THAT(
      (std::vector{found[0].origin, found[1].origin, found[2].origin, found[3].origin, found.back().origin}),
      ElementsAre(Origin::loaded, Origin::setting, Origin::python, Origin::toolkit, Origin::system));
}

TEST_F(CuptiSearch, EachPlaceOfPipComesBeforeTheToolkit) {
  const std::string wheel = "/nvidia/cuda_cupti/lib/libcupti.so.12", target = make("target" + wheel),
                    user = make("user/lib/python3.11/site-packages" + wheel),
                    toolkit = make("cuda/lib64/libcupti.so.12");
  setenv("PYTHONPATH", (scratch / "target").c_str(), 1);
  setenv("PYTHONUSERBASE", (scratch / "user").c_str(), 1);
  setenv("CUDA_HOME", (scratch / "cuda").c_str(), 1);
  EXPECT_THAT(made_among(cupti_candidates("", {}, "/usr/bin/python3")), ElementsAre(target, user, toolkit));
}

TEST_F(CuptiSearch, NoneMeansNotEvenTheLoadedOne) {
  EXPECT_THAT(cupti_candidates("none", {make("libcupti.so.13")}, ""), IsEmpty());
}

TEST_F(CuptiSearch, ALoadedModuleRevealsItsEnvironment) {
  const std::string cupti = make("odd [*] {a,b}/dist-packages/nvidia/cuda_cupti/lib/libcupti.so.12");
  const std::string module = make("odd [*] {a,b}/dist-packages/cupy/core.so");
  EXPECT_THAT(made_among(cupti_candidates("", {module}, "")), ElementsAre(cupti));
}

TEST_F(CuptiSearch, ListsEachOnceAndTheNewestFirst) {
  const std::string older = make("env/lib/libcupti.so.12"), newer = make("env/lib/libcupti.so.13");
  for (const char* name : {"CONDA_PREFIX", "CUDA_PATH"}) setenv(name, (scratch / "env").c_str(), 1);
  EXPECT_THAT(made_among(cupti_candidates("", {}, "")), ElementsAre(newer, older));
}

TEST_F(CuptiSearch, FindsTheToolkitOfNvcc) {
  const std::string cupti = make("cuda/lib64/libcupti.so.13");
  std::filesystem::permissions(make("cuda/bin/nvcc"), std::filesystem::perms::owner_all);
  setenv("PATH", (scratch / "empty:" + scratch / "cuda/bin").c_str(), 1);
  EXPECT_THAT(made_among(cupti_candidates("", {}, "")), ElementsAre(cupti));
}

TEST(Injection, OnlyAnotherLibraryIsForeign) {
  EXPECT_FALSE(is_foreign_injection(""));
  EXPECT_FALSE(is_foreign_injection("libclprof.so"));
  EXPECT_FALSE(is_foreign_injection("/usr/lib/libclprof.so"));
  EXPECT_TRUE(is_foreign_injection("/opt/libclprof.so/libToolsInjection64.so"));
}

}  // namespace
}  // namespace clprof::settings
