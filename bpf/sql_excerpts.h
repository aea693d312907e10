// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Excerpts of PostgreSQL and MySQL. That of a request is a series of statements, each 'Q' to run, 'P' to prepare or 'B'
// to run what was prepared; then a number for its name; then, but for 'B', its verb or its text, ended by NUL. That of
// a reply is 'E' and an SQLSTATE, or 'P' and a statement's number. Bind values are stepped over.
#pragma once

#include "excerpt_walk.h"

enum { WL_SQLSTATE_BYTES = 5, WL_MYSQL_QUERY = 0x03, WL_MYSQL_PREPARE = 0x16, WL_MYSQL_EXECUTE = 0x17 };

WL_INLINE void wl_begin_statement(struct wl_excerpt_walk* walk, __u8 type, __u32 name) {
  wl_keep(walk, type);
  wl_keep_number(walk, name);
}

WL_INLINE void wl_sql_step(struct wl_excerpt_walk* walk) {
  const __u8 byte = wl_ahead(walk, 0);
  const __u32 pair = wl_uint16_ahead(walk, 0);
  if (pair == ('/' << 8 | '*')) {
    wl_go(walk, 2, WL_STEP_SQL_COMMENT);
  } else if (pair == ('-' << 8 | '-')) {
    wl_go(walk, 2, WL_STEP_SQL_LINE_COMMENT);
  } else if (byte != 0 && (byte <= ' ' || byte == '(')) {
    ++walk->at;
  } else if (walk->wants_text) {
    walk->step = WL_STEP_SQL_TEXT;
  } else {
    wl_copy_word(walk, 0, (enum wl_excerpt_step)walk->step_after);
  }
}

WL_INLINE void wl_sql_comment_step(struct wl_excerpt_walk* walk, bool is_line) {
  const bool ends = is_line ? wl_ahead(walk, 0) == '\n' : wl_uint16_ahead(walk, 0) == ('*' << 8 | '/');
  if (wl_ahead(walk, 0) == 0) {
    walk->step = WL_STEP_SQL;
  } else {
    wl_go(walk, ends && !is_line ? 2 : 1, ends ? WL_STEP_SQL : (enum wl_excerpt_step)walk->step);
  }
}

WL_INLINE void wl_sql_text_step(struct wl_excerpt_walk* walk) {
  if (wl_ahead(walk, 0) != 0) {
    wl_keep_and_advance(walk);
    if (walk->at < walk->next_message) return;
  }
  wl_keep(walk, 0);
  walk->at = walk->next_message;
  walk->step = walk->step_after;
}

WL_INLINE void wl_postgres_message_step(struct wl_excerpt_walk* walk) {
  const __u8 type = walk->message_type = wl_ahead(walk, 0);
  const __u32 length = wl_uint32_ahead(walk, 1);
  walk->next_message = wl_place_after(walk, 1ULL + length);
  walk->step_after = WL_STEP_POSTGRES_MESSAGE;
  walk->name_hash = 0;
  if (type == 'Q' && length > 4) {
    wl_begin_statement(walk, type, 0);
    wl_go(walk, 5, WL_STEP_SQL);
  } else if ((type == 'P' || type == 'B') && length > 4) {
    wl_go(walk, 5, type == 'P' ? WL_STEP_POSTGRES_NAME : WL_STEP_POSTGRES_PORTAL);
  } else if ((type == 'D' || type == 'E' || type == 'S' || type == 'C' || type == 'H') && length >= 4) {
    walk->at = walk->next_message;
  } else {
    wl_discard(walk);
  }
}

// The unnamed statement has the number 0.
WL_INLINE void wl_postgres_name_step(struct wl_excerpt_walk* walk) {
  const __u8 byte = wl_ahead(walk, 0);
  ++walk->at;
  if (byte != 0) {
    walk->name_hash = (walk->name_hash ^ byte) * 16777619 + 1;
    return;
  }
  wl_begin_statement(walk, walk->message_type, walk->name_hash);
  walk->step = walk->message_type == 'P' ? WL_STEP_SQL : WL_STEP_POSTGRES_MESSAGE;
  if (walk->message_type == 'B') walk->at = walk->next_message;
}

// An error comes in place of the rows, so the walk ends at the first.
WL_INLINE void wl_postgres_reply_step(struct wl_excerpt_walk* walk) {
  const __u8 type = wl_ahead(walk, 0);
  const __u32 length = wl_uint32_ahead(walk, 1);
  if (type == 'E' && wl_ahead(walk, 5) == 'S') {
    wl_go(walk, 5, WL_STEP_POSTGRES_ERROR);
  } else {
    const bool may_lead_on = type != 'D' && type != 'Z' && length >= 4 && length < 1 << 16;
    wl_go(walk, 1ULL + length, may_lead_on ? WL_STEP_POSTGRES_REPLY : WL_STEP_DONE);
  }
}

WL_INLINE void wl_postgres_error_step(struct wl_excerpt_walk* walk) {
  if (wl_uint16_ahead(walk, 0) == 'C' && wl_ahead(walk, 2 + WL_SQLSTATE_BYTES) == 0) {
    wl_keep(walk, 'E');
    wl_copy(walk, 2, WL_SQLSTATE_BYTES, WL_STEP_DONE);
  } else {
    wl_go(walk, 1, wl_uint16_ahead(walk, 0) == 'M' ? WL_STEP_DONE : WL_STEP_POSTGRES_ERROR);
  }
}

// A command is a connection's packet number 0. A query may begin with a count of attributes, and with 1.
WL_INLINE void wl_mysql_command_step(struct wl_excerpt_walk* walk) {
  const __u32 header = wl_little_endian_ahead(walk, 0);
  const __u8 command = wl_ahead(walk, 4);
  walk->next_message = wl_place_after(walk, 4ULL + header);
  walk->step_after = WL_STEP_MYSQL_COMMAND;
  if (header >> 24 != 0 || header == 0) {
    walk->step = WL_STEP_DONE;
  } else if ((command == WL_MYSQL_QUERY || command == WL_MYSQL_PREPARE) && header > 3) {
    const bool has_attributes = wl_ahead(walk, 5) != 0 && wl_ahead(walk, 6) == 1;
    if (!has_attributes) wl_begin_statement(walk, command == WL_MYSQL_QUERY ? 'Q' : 'P', 0);
    wl_go(walk, wl_uint16_ahead(walk, 5) == 1 ? 7 : 5, has_attributes ? WL_STEP_DONE : WL_STEP_SQL);
  } else {
    if (command == WL_MYSQL_EXECUTE) wl_begin_statement(walk, 'B', wl_little_endian_ahead(walk, 5));
    walk->at = walk->next_message;
  }
}

WL_INLINE void wl_mysql_reply_step(struct wl_excerpt_walk* walk) {
  enum { PREPARED_HEADER = 12 | 1 << 24 };
  walk->step = WL_STEP_DONE;
  if (wl_ahead(walk, 3) == 1 && wl_ahead(walk, 4) == 0xff && wl_ahead(walk, 7) == '#') {
    wl_keep(walk, 'E');
    wl_copy(walk, 8, WL_SQLSTATE_BYTES, WL_STEP_DONE);
  } else if (wl_little_endian_ahead(walk, 0) == PREPARED_HEADER && wl_ahead(walk, 4) == 0) {
    wl_begin_statement(walk, 'P', wl_little_endian_ahead(walk, 5));
  }
}
