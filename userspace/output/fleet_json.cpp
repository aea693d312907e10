#include <zstd.h>

#include <span>

#include "output/formats.h"
#include "output/json_values.h"

namespace whylag::output {
namespace {

Json reference_to(const Member* member) {
  return member == nullptr ? Json{}
                           : Json{{"node", member->node}, {"id", member->id}, {"pod", json_of(member->place.pod)}};
}

Json placed(const GroupPartition& each) {
  Json json = json_of(each.lag);
  json["unowned"] = each.owner == nullptr;
  json["owner"] = reference_to(each.owner);
  json["last_owner"] = reference_to(each.last_owner);
  return json;
}

Json joined(const GroupRebalance& each) {
  return {{"start", to_iso8601(each.start)},
          {"set_off_by", reference_to(each.set_off_by)},
          {"trigger", name_of(each.trigger)},
          {"trigger_inferred", each.is_trigger_inferred},
          {"reason", json_of(each.reason)},
          {"others", each.others},
          {"others_paused_seconds", json_of(each.others_paused)},
          {"longest_pause_seconds", json_of(each.longest_pause)}};
}

Json findings_of(const Group& group) {
  const auto trait = [](const Trait& each) {
    return Json{{"kind", name_of(each.kind)}, {"value", each.value}, {"evidence", each.evidence}};
  };
  return {{"group", group.name ? Json(*group.name) : Json{}},   {"verdict", json_of(group.verdict)},
          {"odd_ones", array_of(group.odd_ones, reference_to)}, {"follows", array_of(group.follows, trait)},
          {"rebalances", array_of(group.rebalances, joined)},   {"partitions", array_of(group.partitions, placed)}};
}

// A member's JSON is passed on as text, since to parse it all again would take several times the memory.
void add_member(std::string& text, const Member& member) {
  const std::size_t start = text.size();
  text.resize(start + member.json_size);
  const std::span json = std::span{text}.subspan(start);
  ZSTD_decompress(json.data(), json.size(), member.packed_json.data(), member.packed_json.size());
  unsigned char highest = 0;
  for (const char letter : json) highest = std::max(highest, static_cast<unsigned char>(letter));
  // Valid JSON has no raw control code below a space.
  if (highest > '~') text.replace(start, json.size(), text_of(Json::parse(json.begin(), json.end())));
  text.back() = ',';
  text += R"("node":)" + text_of(Json(member.node)) + "}";
}

}  // namespace

// A line for each member.
bool fleet_to_json(const Fleet& fleet, const std::function<bool(std::string_view)>& write) {
  const auto node = [](const Node& each) { return Json{{"name", each.name}, {"error", json_of(each.error)}}; };
  std::string text = R"({"schema":1,"nodes":)" + text_of(array_of(*fleet.nodes, node)) + R"(,"groups":[)";
  for (const Group& group : fleet.groups) {
    text += (&group == fleet.groups.data() ? "\n" : ",\n") + text_of(findings_of(group));
    text.back() = ',';
    text += R"("members":[)";
    for (const Member* member : group.members) {
      text += member == group.members.front() ? "\n" : ",\n";
      add_member(text, *member);
      if (!write(text)) return false;
      text.clear();
    }
    text += "]}";
  }
  return write(text + "]}\n");
}

}  // namespace whylag::output
