import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.common.Cluster;

/** Stays on the CPU for `burn` seconds whenever it has several members to think about. See ../README.md. */
public final class BurningAssignor extends RangeAssignor {
  @Override
  public GroupAssignment assign(Cluster cluster, GroupSubscription group) {
    if (group.groupSubscription().size() > 1) {
      Steps.tell("burn");
      double end = Steps.now() + Double.parseDouble(Steps.ARGUMENTS.get("burn"));
      while (Steps.now() < end) Thread.onSpinWait();
      Steps.tell("burnt");
    }
    return super.assign(cluster, group);
  }
}
