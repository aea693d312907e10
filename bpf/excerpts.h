// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Which bytes of a call may leave the kernel. Besides those of SQL and HTTP/2:
//   HTTP/1   the method, a space, the path without its query, a newline, the host, a newline; a status of 400 or more
//   Redis    the command; an error's first word
//   MongoDB  the command, NUL, the collection; an error's code
//   TLS      'H' for a client's hello, then the server's name
//   DNS      an answer's start
// A path, a statement and a collection are kept only with --operations.
#pragma once

#include "hpack_excerpts.h"
#include "sql_excerpts.h"

enum { WL_MONGODB_MESSAGE = 2013, WL_MONGODB_FIRST_FIELD = 25, WL_LONGEST_HOST = 253 };

WL_INLINE void wl_http_method_step(struct wl_excerpt_walk* walk) {
  const __u8 byte = wl_ahead(walk, 0);
  if (byte >= 'A' && byte <= 'Z' && walk->at < 7) {
    wl_keep_and_advance(walk);
  } else if (wl_uint16_ahead(walk, 0) == (' ' << 8 | '/')) {
    wl_keep_and_advance(walk);
    walk->step = walk->wants_text || walk->wants_host ? WL_STEP_HTTP_PATH : WL_STEP_DONE;
  } else {
    wl_discard(walk);
  }
}

WL_INLINE void wl_http_path_step(struct wl_excerpt_walk* walk) {
  const __u8 byte = wl_ahead(walk, 0);
  const bool ends = byte <= ' ' || byte == '?' || byte == '#' || byte == ';';
  if (ends || walk->wants_text) wl_keep(walk, ends ? '\n' : byte);
  wl_go(walk, 1, !ends ? WL_STEP_HTTP_PATH : walk->wants_host ? WL_STEP_HTTP_HEADERS : WL_STEP_DONE);
}

WL_INLINE void wl_http_headers_step(struct wl_excerpt_walk* walk) {
  const bool begins_line = wl_ahead(walk, 0) == '\n';
  if (begins_line && (wl_uint32_ahead(walk, 1) | 0x20202020) == 0x686f7374 && wl_ahead(walk, 5) == ':') {  // "host"
    wl_go(walk, 6, WL_STEP_HTTP_HOST);
  } else {
    wl_go(walk, 1, begins_line && wl_ahead(walk, 1) <= '\r' ? WL_STEP_DONE : WL_STEP_HTTP_HEADERS);
  }
}

WL_INLINE void wl_http_host_step(struct wl_excerpt_walk* walk) {
  const __u8 byte = wl_ahead(walk, 0);
  if (byte != ' ') wl_keep(walk, byte < ' ' ? '\n' : byte);
  wl_go(walk, 1, byte < ' ' ? WL_STEP_DONE : WL_STEP_HTTP_HOST);
}

WL_INLINE void wl_http_status_step(struct wl_excerpt_walk* walk) {
  const bool is_error = wl_uint32_ahead(walk, 0) == 0x48545450 && wl_ahead(walk, 8) == ' ' && wl_ahead(walk, 9) >= '4';
  wl_copy(walk, 9, is_error ? 3 : 0, WL_STEP_DONE);
}

// As in "*2\r\n$3\r\nGET\r\n". The command is copied only if it ends where its length says.
WL_INLINE void wl_redis_command_step(struct wl_excerpt_walk* walk) {
  const __u32 dollar = wl_ahead(walk, 2) == '\r' ? 4 : wl_ahead(walk, 3) == '\r' ? 5 : 6;
  const __u8 first = wl_ahead(walk, dollar + 1) - '0';
  const __u8 second = wl_ahead(walk, dollar + 2) - '0';
  const __u32 length = second < 10 ? 10 * first + second : first;
  const __u32 start = dollar + (second < 10 ? 5 : 4);
  const bool is_command = wl_ahead(walk, 0) == '*' && wl_ahead(walk, dollar) == '$' && length <= WL_LONGEST_VERB &&
                          wl_ahead(walk, start + length) == '\r';
  wl_copy(walk, start, is_command ? length : 0, WL_STEP_DONE);
}

WL_INLINE bool wl_is_mongodb_message(const struct wl_excerpt_walk* walk) {
  return wl_little_endian_ahead(walk, 12) == WL_MONGODB_MESSAGE && wl_ahead(walk, WL_MONGODB_FIRST_FIELD - 5) == 0;
}

// The command is the name of the first field. If that has a string, it is the collection.
WL_INLINE void wl_mongodb_command_step(struct wl_excerpt_walk* walk) {
  enum { STRING = 2 };
  if (!wl_is_mongodb_message(walk)) return wl_discard(walk);
  const bool wants_collection = walk->wants_text && wl_ahead(walk, WL_MONGODB_FIRST_FIELD) == STRING;
  wl_copy_word(walk, WL_MONGODB_FIRST_FIELD + 1, wants_collection ? WL_STEP_MONGODB_COLLECTION : WL_STEP_DONE);
  walk->next_message = walk->at;
}

WL_INLINE void wl_mongodb_collection_step(struct wl_excerpt_walk* walk) {
  const __u32 length = wl_little_endian_ahead(walk, 1);
  if (wl_ahead(walk, 0) != 0) return wl_go(walk, 1, WL_STEP_MONGODB_COLLECTION);
  wl_copy(walk, 5, length <= WL_LOOK_AHEAD ? length : 0, WL_STEP_DONE);
}

// A command has failed if its first field is "ok", with 0.
WL_INLINE void wl_mongodb_reply_step(struct wl_excerpt_walk* walk) {
  const bool has_failed = wl_is_mongodb_message(walk) && wl_uint32_ahead(walk, WL_MONGODB_FIRST_FIELD) == 0x016f6b00 &&
                          wl_uint32_ahead(walk, WL_MONGODB_FIRST_FIELD + 8) == 0;
  wl_go(walk, WL_MONGODB_FIRST_FIELD, has_failed ? WL_STEP_MONGODB_ERROR : WL_STEP_DONE);
}

WL_INLINE void wl_mongodb_error_step(struct wl_excerpt_walk* walk) {
  const bool is_code = wl_uint32_ahead(walk, 0) == 0x10636f64 && wl_uint16_ahead(walk, 4) == 'e' << 8;  // "code"
  is_code ? wl_copy(walk, 6, 4, WL_STEP_DONE) : wl_go(walk, 1, WL_STEP_MONGODB_ERROR);
}

WL_INLINE void wl_tls_hello_step(struct wl_excerpt_walk* walk) {
  enum { HANDSHAKE = 0x16, CLIENT_HELLO = 1, SESSION_AT = 43 };
  if (wl_ahead(walk, 0) != HANDSHAKE || wl_ahead(walk, 5) != CLIENT_HELLO || wl_ahead(walk, 9) != 3)
    return wl_discard(walk);
  wl_keep(walk, 'H');
  wl_go(walk, SESSION_AT + 1 + wl_ahead(walk, SESSION_AT), WL_STEP_TLS_CIPHERS);
}

WL_INLINE void wl_tls_extension_step(struct wl_excerpt_walk* walk) {
  if (wl_uint16_ahead(walk, 0) != 0) return wl_go(walk, 4 + wl_uint16_ahead(walk, 2), WL_STEP_TLS_EXTENSION);
  const __u32 length = wl_uint16_ahead(walk, 7);
  wl_copy(walk, 9, length <= WL_LONGEST_HOST && wl_uint16_ahead(walk, 2) == length + 5 ? length : 0, WL_STEP_DONE);
}

WL_INLINE enum wl_excerpt_step wl_first_step(enum wl_protocol protocol, bool is_request) {
  switch (protocol) {
    case WL_PROTOCOL_HTTP: return is_request ? WL_STEP_HTTP_METHOD : WL_STEP_HTTP_STATUS;
    case WL_PROTOCOL_REDIS: return is_request ? WL_STEP_REDIS_COMMAND : WL_STEP_REDIS_REPLY;
    case WL_PROTOCOL_POSTGRES: return is_request ? WL_STEP_POSTGRES_MESSAGE : WL_STEP_POSTGRES_REPLY;
    case WL_PROTOCOL_MYSQL: return is_request ? WL_STEP_MYSQL_COMMAND : WL_STEP_MYSQL_REPLY;
    case WL_PROTOCOL_MONGODB: return is_request ? WL_STEP_MONGODB_COMMAND : WL_STEP_MONGODB_REPLY;
    case WL_PROTOCOL_TLS: return is_request ? WL_STEP_TLS_HELLO : WL_STEP_DONE;
    case WL_PROTOCOL_DNS: return is_request ? WL_STEP_DONE : WL_STEP_COPY;
    case WL_PROTOCOL_HTTP2:
    case WL_PROTOCOL_GRPC: return WL_STEP_HPACK_FIELD;
    default: return WL_STEP_DONE;
  }
}

// False once the walk is over. It is whole if it ends between two messages or fields.
WL_INLINE bool wl_may_step(struct wl_excerpt_walk* walk) {
  const int most_kept_in_a_step = 8;
  if (walk->step == WL_STEP_DONE) return false;
  if (walk->at < walk->length && walk->excerpt.length <= WL_EXCERPT_BYTES - most_kept_in_a_step) return true;
  const bool is_between = walk->step == WL_STEP_HPACK_FIELD || walk->step == WL_STEP_POSTGRES_MESSAGE ||
                          walk->step == WL_STEP_MYSQL_COMMAND;
  walk->excerpt.is_cut = !is_between || walk->at != walk->length;
  walk->step = WL_STEP_DONE;
  return false;
}

WL_INLINE void wl_excerpt_step(struct wl_excerpt_walk* walk) {
  switch (walk->step) {
    case WL_STEP_COPY: return wl_copy_step(walk);
    case WL_STEP_WORD: return wl_word_step(walk);
    case WL_STEP_HTTP_METHOD: return wl_http_method_step(walk);
    case WL_STEP_HTTP_PATH: return wl_http_path_step(walk);
    case WL_STEP_HTTP_HEADERS: return wl_http_headers_step(walk);
    case WL_STEP_HTTP_HOST: return wl_http_host_step(walk);
    case WL_STEP_HTTP_STATUS: return wl_http_status_step(walk);
    case WL_STEP_REDIS_COMMAND: return wl_redis_command_step(walk);
    case WL_STEP_REDIS_REPLY: return wl_ahead(walk, 0) == '-' ? wl_copy_word(walk, 1, WL_STEP_DONE) : wl_discard(walk);
    case WL_STEP_SQL: return wl_sql_step(walk);
    case WL_STEP_SQL_COMMENT:
    case WL_STEP_SQL_LINE_COMMENT: return wl_sql_comment_step(walk, walk->step == WL_STEP_SQL_LINE_COMMENT);
    case WL_STEP_SQL_TEXT: return wl_sql_text_step(walk);
    case WL_STEP_POSTGRES_MESSAGE: return wl_postgres_message_step(walk);
    case WL_STEP_POSTGRES_PORTAL:
      return wl_go(walk, 1, wl_ahead(walk, 0) == 0 ? WL_STEP_POSTGRES_NAME : WL_STEP_POSTGRES_PORTAL);
    case WL_STEP_POSTGRES_NAME: return wl_postgres_name_step(walk);
    case WL_STEP_POSTGRES_REPLY: return wl_postgres_reply_step(walk);
    case WL_STEP_POSTGRES_ERROR: return wl_postgres_error_step(walk);
    case WL_STEP_MYSQL_COMMAND: return wl_mysql_command_step(walk);
    case WL_STEP_MYSQL_REPLY: return wl_mysql_reply_step(walk);
    case WL_STEP_MONGODB_COMMAND: return wl_mongodb_command_step(walk);
    case WL_STEP_MONGODB_COLLECTION: return wl_mongodb_collection_step(walk);
    case WL_STEP_MONGODB_REPLY: return wl_mongodb_reply_step(walk);
    case WL_STEP_MONGODB_ERROR: return wl_mongodb_error_step(walk);
    case WL_STEP_TLS_HELLO: return wl_tls_hello_step(walk);
    case WL_STEP_TLS_CIPHERS: return wl_go(walk, 2 + wl_uint16_ahead(walk, 0), WL_STEP_TLS_COMPRESSION);
    case WL_STEP_TLS_COMPRESSION: return wl_go(walk, 3 + wl_ahead(walk, 0), WL_STEP_TLS_EXTENSION);
    case WL_STEP_TLS_EXTENSION: return wl_tls_extension_step(walk);
    case WL_STEP_HPACK_FIELD: return wl_hpack_field_step(walk);
    case WL_STEP_HPACK_NAME: return wl_hpack_name_step(walk);
    case WL_STEP_HPACK_VALUE: return wl_hpack_value_step(walk);
    default: return wl_discard(walk);
  }
}
