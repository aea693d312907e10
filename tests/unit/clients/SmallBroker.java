import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.*;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.SimpleRecord;
import org.apache.kafka.common.requests.*;

/**
 * Just enough of a broker for groups of one member, in both protocols. "orders" has two partitions. The first has a
 * batch of ten records, a second apart, and then an open transaction of two. It says its port, and ends with the test.
 */
public final class SmallBroker {
  static final Uuid ORDERS = new Uuid(0x0102030405060708L, 0x090a0b0c0d0e0f10L);
  static final int GENERATION = 7;
  static final int STABLE_OFFSET = 10;
  static Node self;

  public static void main(String[] arguments) throws Exception {
    ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    self = new Node(1, "127.0.0.1", listener.getLocalPort());
    new Thread(() -> serve(listener)).start();
    System.out.println(self.port() + "\nready");
    while (new File("/proc", arguments[0]).exists()) Thread.sleep(1000);
    Runtime.getRuntime().halt(0);
  }

  static void serve(ServerSocket listener) {
    try (Socket socket = listener.accept()) {
      new Thread(() -> serve(listener)).start();
      socket.setTcpNoDelay(true);
      DataInputStream in = new DataInputStream(socket.getInputStream());
      DataOutputStream out = new DataOutputStream(socket.getOutputStream());
      while (true) {
        byte[] request = new byte[in.readInt()];
        in.readFully(request);
        ByteBuffer response = respond(ByteBuffer.wrap(request));
        out.writeInt(response.remaining());
        out.write(response.array(), 0, response.remaining());
      }
    } catch (IOException | InterruptedException closed) {
      // The consumer has gone.
    }
  }

  static ByteBuffer respond(ByteBuffer bytes) throws InterruptedException {
    RequestHeader header = RequestHeader.parse(bytes);
    short version = header.apiVersion();
    ApiMessage body;
    if (header.apiKey().isVersionSupported(version)) {
      body = answer(AbstractRequest.parseRequest(header.apiKey(), version, bytes).request, header.clientId());
    } else {
      body = versions().setErrorCode(Errors.UNSUPPORTED_VERSION.code());
      version = 0;
    }
    ResponseHeader reply = header.toResponseHeader();
    return RequestUtils.serialize(reply.data(), reply.headerVersion(), body, version);
  }

  static ApiMessage answer(AbstractRequest request, String client) throws InterruptedException {
    switch (request.apiKey()) {
      case API_VERSIONS: return versions();
      case METADATA: return metadata();
      case FIND_COORDINATOR: return coordinator((FindCoordinatorRequest) request);
      case JOIN_GROUP: return join(((JoinGroupRequest) request).data().protocols().iterator().next());
      case SYNC_GROUP:
        return new SyncGroupResponseData().setAssignment(
            ((SyncGroupRequest) request).data().assignments().get(0).assignment());
      case CONSUMER_GROUP_HEARTBEAT: return assignment();
      case FETCH: return fetch(((FetchRequest) request).data()).setThrottleTimeMs(client.equals("hung") ? 60_000 : 0);
      case OFFSET_FETCH: return ((OffsetFetchRequest) request).getErrorResponse(0, Errors.NONE).data();
      default: return request.apiKey().messageType.newResponse();
    }
  }

  static ApiVersionsResponseData versions() {
    ApiVersionsResponseData versions = new ApiVersionsResponseData();
    for (ApiKeys key : ApiKeys.values()) {
      if (key != ApiKeys.GET_TELEMETRY_SUBSCRIPTIONS)
        versions.apiKeys().add(ApiVersionsResponse.toApiVersion(key));
    }
    return versions;
  }

  static ApiMessage metadata() {
    MetadataResponseData metadata = new MetadataResponseData().setClusterId("small");
    metadata.brokers().add(new MetadataResponseData.MetadataResponseBroker()
                               .setNodeId(self.id())
                               .setHost(self.host())
                               .setPort(self.port()));
    MetadataResponseData.MetadataResponseTopic topic =
        new MetadataResponseData.MetadataResponseTopic().setName("orders").setTopicId(ORDERS);
    for (int i = 0; i < 2; i++)
      topic.partitions().add(
          new MetadataResponseData.MetadataResponsePartition().setPartitionIndex(i).setLeaderId(self.id()));
    metadata.topics().add(topic);
    return metadata;
  }

  static ApiMessage coordinator(FindCoordinatorRequest request) {
    if (request.data().coordinatorKeys().isEmpty())
      return FindCoordinatorResponse.prepareOldResponse(Errors.NONE, self).data();
    return FindCoordinatorResponse.prepareResponse(Errors.NONE, request.data().coordinatorKeys().get(0), self).data();
  }

  static ApiMessage join(JoinGroupRequestData.JoinGroupRequestProtocol protocol) {
    JoinGroupResponseData joined =
        new JoinGroupResponseData().setGenerationId(GENERATION).setMemberId("only").setLeader("only");
    joined.members().add(
        new JoinGroupResponseData.JoinGroupResponseMember().setMemberId("only").setMetadata(protocol.metadata()));
    return joined.setProtocolName(protocol.name());
  }

  static ApiMessage assignment() {
    ConsumerGroupHeartbeatResponseData.Assignment all = new ConsumerGroupHeartbeatResponseData.Assignment();
    all.topicPartitions().add(
        new ConsumerGroupHeartbeatResponseData.TopicPartitions().setTopicId(ORDERS).setPartitions(Arrays.asList(0, 1)));
    return new ConsumerGroupHeartbeatResponseData()
        .setMemberId("only")
        .setMemberEpoch(GENERATION)
        .setHeartbeatIntervalMs(1000)
        .setAssignment(all);
  }

  static FetchResponseData fetch(FetchRequestData request) throws InterruptedException {
    if (request.topics().isEmpty())
      return new FetchResponseData();
    FetchResponseData.FetchableTopicResponse topic = new FetchResponseData.FetchableTopicResponse();
    for (FetchRequestData.FetchPartition wanted : request.topics().get(0).partitions()) {
      int end = wanted.partition() == 0 ? STABLE_OFFSET : 0;
      SimpleRecord[] records = new SimpleRecord[wanted.fetchOffset() < end ? end : 0];
      Arrays.setAll(records, i -> new SimpleRecord(1_700_000_000_000L + 1000 * i, new byte[1]));
      FetchResponseData.PartitionData partition =
          new FetchResponseData.PartitionData().setPartitionIndex(wanted.partition());
      partition.setRecords(MemoryRecords.withRecords(Compression.NONE, records));
      topic.partitions().add(partition.setLastStableOffset(end).setHighWatermark(end + 2));
    }
    if (topic.partitions().stream().allMatch(each -> each.records().sizeInBytes() == 0))
      Thread.sleep(request.maxWaitMs());
    return new FetchResponseData().setResponses(Arrays.asList(topic.setTopic("orders").setTopicId(ORDERS)));
  }
}
