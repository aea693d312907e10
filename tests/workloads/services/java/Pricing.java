import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import java.io.ByteArrayInputStream;
import java.io.InputStream;

/** A gRPC service whose request and reply are empty messages, through grpc-java. */
final class Pricing {
  private static final Channel CHANNEL = ManagedChannelBuilder.forTarget(Settings.text("grpc")).usePlaintext().build();

  private static final class Empty implements MethodDescriptor.Marshaller<String> {
    @Override
    public InputStream stream(String nothing) {
      return new ByteArrayInputStream(new byte[0]);
    }

    @Override
    public String parse(InputStream nothing) {
      return "";
    }
  }

  private Pricing() {}

  static void call(String name, int milliseconds) {
    MethodDescriptor.Builder<String, String> method = MethodDescriptor.newBuilder(new Empty(), new Empty());
    method.setType(MethodDescriptor.MethodType.UNARY).setFullMethodName(name);
    Metadata headers = new Metadata();
    headers.put(Metadata.Key.of("ms", Metadata.ASCII_STRING_MARSHALLER), String.valueOf(milliseconds));
    if (Settings.has("secret"))
      headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), Settings.text("secret"));
    Channel channel = ClientInterceptors.intercept(CHANNEL, MetadataUtils.newAttachHeadersInterceptor(headers));
    ClientCalls.blockingUnaryCall(channel, method.build(), CallOptions.DEFAULT, "");
  }
}
