#include "metadata/containers.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/directory.h"

namespace whylag::test {
namespace {

constexpr const char* kContainer = "4f2c9a7be1d0436c8a5b7e9f0d1c2b3a4f2c9a7be1d0436c8a5b7e9f0d1c2b3a";
constexpr const char* kPod = "3f2b8c1e-9d4a-4e7b-8a55-0c1d2e3f4a5b";

TEST(Containers, EachRuntimeUnderEachCgroupDriver) {
  for (const char* form : {
           "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{2}.slice/cri-containerd-{0}.scope",
           "0::/kubepods.slice/kubepods-pod{2}.slice/crio-{0}.scope/container",
           "0::/../../kubepods-besteffort-pod{2}.slice/docker-{0}.scope",
           "9:name=systemd:/\n4:cpu,cpuacct:/kubepods/besteffort/pod{1}/{0}\n0::/",
           "3:cpu:/system.slice/containerd.service/kubepods-burstable-pod{2}.slice:cri-containerd:{0}",
       }) {
    const auto id = metadata::container_in(
        fmt::format(fmt::runtime(form), kContainer, kPod, "3f2b8c1e_9d4a_4e7b_8a55_0c1d2e3f4a5b"));
    EXPECT_EQ(id.container + id.pod, std::string{kContainer} + kPod) << form;
  }
  EXPECT_EQ(metadata::container_in("0::/user.slice/podcast.service").pod, "");
}

Place place_given(const std::string& file, const std::string& text) {
  TemporaryDirectory root;
  root.write(fmt::format(fmt::runtime(file), kContainer, kPod), text);
  return metadata::Containers{root.path()}.place_of({kContainer, kPod});
}

TEST(Containers, NamesComeFromEachRuntimesFiles) {
  const Place expected{"shop", "billing-7d9f5c6b8d-x2k4p", "app", "billing:2", "7d9f5c6b8d"};
  const std::string labels = R"("io.kubernetes.pod.namespace": "shop", "io.kubernetes.container.name": "app",
                                "io.kubernetes.pod.name": "billing-7d9f5c6b8d-x2k4p")";
  EXPECT_EQ(place_given("run/containerd/io.containerd.runtime.v2.task/k8s.io/{0}/config.json", R"({"annotations": {
      "io.kubernetes.cri.sandbox-namespace": "shop", "io.kubernetes.cri.sandbox-name": "billing-7d9f5c6b8d-x2k4p",
      "io.kubernetes.cri.container-name": "app", "io.kubernetes.cri.image-name": "billing:2"}})"),
            expected);
  EXPECT_EQ(place_given("run/containers/storage/overlay-containers/{0}/userdata/config.json",
                        R"({"annotations": {"io.kubernetes.cri-o.ImageName": "billing:2", )" + labels + "}}"),
            expected);
  EXPECT_EQ(place_given("var/lib/docker/containers/{0}/config.v2.json",
                        R"({"Name": "/k8s_app", "Config": {"Image": "billing:2", "Labels": {)" + labels + "}}}"),
            expected);
}

TEST(Containers, TheKubeletsLogsServeWhereTheRuntimeIsUnknown) {
  EXPECT_EQ(place_given("var/log/containers/db-0_shop_side-car-{0}.log", ""), (Place{"shop", "db-0", "side-car"}));
  EXPECT_EQ(place_given("var/log/pods/shop_db-0_{1}/app/0.log", ""), (Place{"shop", "db-0"}));
}

TEST(Containers, AFileOfAnyOtherShapeNamesNothing) {
  for (const char* text :
       {"", "[1]", R"({"Config": 4})", R"({"Config": {"Labels": [null]}, "Name": {}})", R"({"Name": "/cut)"}) {
    EXPECT_EQ(place_given("var/lib/docker/containers/{0}/config.v2.json", text), Place{}) << text;
  }
}

}  // namespace
}  // namespace whylag::test
