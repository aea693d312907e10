// What whylag's archive brings for hosts that lack it.
#pragma once

#include <filesystem>
#include <string>

namespace whylag {

// There the running file is lib/whylag/whylag.
inline std::string bundled_file(const std::string& name) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / name;
}

// The file of certificate authorities to trust, or nothing to leave that to OpenSSL. The archive's OpenSSL knows only
// where Debian keeps them.
inline std::string default_authorities() {
  std::error_code ignored;
  if (secure_getenv("SSL_CERT_FILE") != nullptr || secure_getenv("SSL_CERT_DIR") != nullptr ||
      std::filesystem::exists("/usr/lib/ssl/certs", ignored))
    return {};
  for (const std::string& path :
       std::initializer_list<std::string>{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/ca-bundle.pem", bundled_file("authorities.crt")}) {
    if (std::filesystem::exists(path, ignored)) return path;
  }
  return {};
}

}  // namespace whylag
