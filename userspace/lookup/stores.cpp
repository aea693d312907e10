#include "lookup/stores.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include <map>
#include <memory>

#include "files/small_file.h"
#include "files/words.h"

namespace whylag::lookup {
namespace {

// In PEM.
struct Store {
  std::string certificates;
  std::string key;
};

// A continued line has lost its line breaks, which OpenSSL needs.
Store store_in_pem(std::string_view text) {
  constexpr std::string_view kDashes = "-----";
  constexpr std::string_view kBegin = "-----BEGIN ";
  Store store;
  for (std::size_t at = text.find(kBegin); at != std::string_view::npos; at = text.find(kBegin, at)) {
    const std::size_t label_end = text.find(kDashes, at + kBegin.size());
    const std::size_t end = text.find("-----END ", label_end);
    if (end == std::string_view::npos || end < label_end + kDashes.size()) break;
    const std::string_view label = text.substr(at + kBegin.size(), label_end - at - kBegin.size());
    const std::string_view body = trimmed(text.substr(label_end + kDashes.size(), end - label_end - kDashes.size()));
    (label.ends_with("KEY") ? store.key : store.certificates) +=
        fmt::format("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n", label, body);
    at = end;
  }
  return store;
}

template <typename Write>
std::string written_by(Write write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> memory{BIO_new(BIO_s_mem()), BIO_free};
  write(memory.get());
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

std::string how_to_convert(const std::string& path) {
  return fmt::format(
      "Convert it, and name the new file: keytool -importkeystore -srckeystore '{0}' -destkeystore '{0}.p12' "
      "-deststoretype PKCS12",
      path);
}

Result<Store> store_in_pkcs12(const std::string& path, const std::string& bytes, const std::string& password) {
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  const std::unique_ptr<PKCS12, decltype(&PKCS12_free)> file{d2i_PKCS12(nullptr, &start, std::ssize(bytes)),
                                                             PKCS12_free};
  if (!file) return fail("it is neither PEM nor PKCS#12.");
  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  if (PKCS12_parse(file.get(), password.c_str(), &key, &own, &others) != 1) {
    const bool is_password_right = PKCS12_verify_mac(file.get(), password.c_str(), -1) == 1;
    ERR_clear_error();
    return fail(is_password_right ? "its cipher is too old. " + how_to_convert(path) : "its password is wrong.");
  }
  Store store{written_by([&](BIO* out) {
                if (own != nullptr) PEM_write_bio_X509(out, own);
                for (int i = 0; i < sk_X509_num(others); ++i) PEM_write_bio_X509(out, sk_X509_value(others, i));
              }),
              written_by([&](BIO* out) {
                if (key != nullptr) PEM_write_bio_PrivateKey(out, key, nullptr, nullptr, 0, nullptr, nullptr);
              })};
  EVP_PKEY_free(key);
  X509_free(own);
  sk_X509_pop_free(others, X509_free);
  return store;
}

// Java goes by a file's contents too, whatever its stated type.
Result<Store> read_store(const std::string& path, const std::string& password) {
  const auto bytes = read_small_file(path);
  if (!bytes) return fail(bytes.error());
  if (bytes->starts_with("\xfe\xed\xfe\xed") || bytes->starts_with("\xce\xce\xce\xce"))
    return fail("it is a JKS store, which only Java reads. " + how_to_convert(path));
  if (bytes->find("-----BEGIN ") != std::string::npos) return as_text(*bytes).map(store_in_pem);
  return store_in_pkcs12(path, *bytes, password);
}

// `parts` are one store's properties, by the ends of their names.
Result<Store> open_store(std::map<std::string, Property> parts, bool needs_key) {
  const Property& location = parts["location"];
  auto store = location.value.empty()
                   ? store_in_pem(parts["certificates"].value + parts["certificate.chain"].value + parts["key"].value)
                   : read_store(location.value, parts["password"].value);
  if (location.value.empty()) return store;
  if (store && (needs_key ? store->key : store->certificates).empty())
    store = fail(needs_key ? "it holds no private key." : "it holds no certificate.");
  if (store) return store;
  return fail(fmt::format("line {}: {}: {}", location.line, location.value, store.error().message));
}

}  // namespace

Result<Properties> open_stores(const Properties& properties) {
  Properties opened = properties;
  for (const std::string_view start : {"ssl.truststore.", "ssl.keystore."}) {
    std::map<std::string, Property> parts;
    for (const Property& each : properties) {
      if (each.name.starts_with(start)) parts[each.name.substr(start.size())] = each;
    }
    if (parts.empty()) continue;
    std::erase_if(opened, [&](const Property& each) { return each.name.starts_with(start); });
    const bool is_own = start == "ssl.keystore.";
    const auto store = open_store(parts, is_own);
    if (!store) return fail(store.error());
    const int line = parts.begin()->second.line;
    if (!store->certificates.empty())
      opened.push_back({is_own ? "ssl.certificate.pem" : "ssl.ca.pem", store->certificates, line});
    if (is_own && !store->key.empty()) opened.push_back({"ssl.key.pem", store->key, line});
  }
  return opened;
}

}  // namespace whylag::lookup
