package whylag.v1;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * Splices calls to Hooks into an instance method, each inside a handler that swallows any Throwable. It writes the
 * stack map frames itself, because to compute them ASM would load the program's classes.
 */
final class Splicer {
  private static final String OBJECT = "Ljava/lang/Object;";

  private final String owner;
  private final MethodNode method;

  Splicer(String owner, MethodNode method) {
    this.owner = owner;
    this.method = method;
  }

  /** Calls hook(this), or hook(this, first argument). */
  void atEntry(String hook, boolean withArgument) {
    List<Object> locals = new ArrayList<>(List.of(owner));
    for (Type argument : Type.getArgumentTypes(method.desc)) locals.add(frameTypeOf(argument));
    LabelNode body = new LabelNode();
    AbstractInsnNode[] arguments = new AbstractInsnNode[withArgument ? 2 : 1];
    Arrays.setAll(arguments, variable -> new VarInsnNode(Opcodes.ALOAD, variable));
    InsnList code = guarded(hook, OBJECT.repeat(arguments.length), locals.toArray(),
        List.of(new JumpInsnNode(Opcodes.GOTO, body)), arguments);
    code.add(body);
    code.add(new FrameNode(Opcodes.F_NEW, locals.size(), locals.toArray(), 0, null));
    // The body may begin with a frame of its own.
    code.add(new InsnNode(Opcodes.NOP));
    method.instructions.insert(code);
  }

  /** Calls hook(this, result), or hook(this, first argument, result). The result is an object or an int. */
  Splicer atReturns(String hook, boolean withArgument) {
    Type result = Type.getReturnType(method.desc);
    int kept = method.maxLocals++;
    Object[] locals = new Object[kept + 1];
    Arrays.fill(locals, Opcodes.TOP);
    locals[kept] = frameTypeOf(result);
    int load = result.getOpcode(Opcodes.ILOAD);
    String parameters = OBJECT + (withArgument ? OBJECT : "") + (load == Opcodes.ALOAD ? OBJECT : "I");

    for (AbstractInsnNode exit : method.instructions.toArray()) {
      if (exit.getOpcode() != result.getOpcode(Opcodes.IRETURN))
        continue;
      List<AbstractInsnNode> arguments = new ArrayList<>(List.of(new VarInsnNode(Opcodes.ALOAD, 0)));
      if (withArgument)
        arguments.add(new VarInsnNode(Opcodes.ALOAD, 1));
      arguments.add(new VarInsnNode(load, kept));
      List<AbstractInsnNode> recovery = List.of(new VarInsnNode(load, kept), new InsnNode(exit.getOpcode()));
      InsnList code = guarded(hook, parameters, locals, recovery, arguments.toArray(new AbstractInsnNode[0]));
      code.insert(new VarInsnNode(result.getOpcode(Opcodes.ISTORE), kept));
      code.add(new VarInsnNode(load, kept));
      method.instructions.insertBefore(exit, code);
    }
    return this;
  }

  /** In an inner class's read or write of an array: calls hook(outer instance, array, offset, count). */
  void atReturnsOfStream(String hook) {
    boolean isRead = Type.getReturnType(method.desc).equals(Type.INT_TYPE);
    int count = isRead ? method.maxLocals++ : 3;
    Object[] locals = new Object[count + 1];
    Arrays.fill(locals, Opcodes.TOP);
    locals[count] = Opcodes.INTEGER;
    String outer = "L" + owner.substring(0, owner.lastIndexOf('$')) + ";";

    for (AbstractInsnNode exit : method.instructions.toArray()) {
      if (exit.getOpcode() != (isRead ? Opcodes.IRETURN : Opcodes.RETURN))
        continue;
      List<AbstractInsnNode> recovery = isRead
          ? List.of(new VarInsnNode(Opcodes.ILOAD, count), new InsnNode(Opcodes.IRETURN))
          : List.of(new InsnNode(Opcodes.RETURN));
      InsnList code = guarded(hook, OBJECT + "[BII", locals, recovery, new VarInsnNode(Opcodes.ALOAD, 0),
          new FieldInsnNode(Opcodes.GETFIELD, owner, "this$0", outer), new VarInsnNode(Opcodes.ALOAD, 1),
          new VarInsnNode(Opcodes.ILOAD, 2), new VarInsnNode(Opcodes.ILOAD, count));
      if (isRead) {
        code.insert(new VarInsnNode(Opcodes.ISTORE, count));
        code.add(new VarInsnNode(Opcodes.ILOAD, count));
      }
      method.instructions.insertBefore(exit, code);
    }
  }

  /** Returns the call. Its handler goes at the method's end, outside the method's own try blocks. */
  private InsnList guarded(
      String hook, String parameters, Object[] locals, List<AbstractInsnNode> recovery, AbstractInsnNode... arguments) {
    TryCatchBlockNode guard = new TryCatchBlockNode(new LabelNode(), new LabelNode(), new LabelNode(), null);
    method.tryCatchBlocks.add(0, guard);
    method.instructions.add(guard.handler);
    method.instructions.add(
        new FrameNode(Opcodes.F_NEW, locals.length, locals, 1, new Object[] {"java/lang/Throwable"}));
    method.instructions.add(new InsnNode(Opcodes.POP));
    recovery.forEach(method.instructions::add);

    InsnList call = new InsnList();
    call.add(guard.start);
    for (AbstractInsnNode argument : arguments) call.add(argument);
    call.add(
        new MethodInsnNode(Opcodes.INVOKESTATIC, Type.getInternalName(Hooks.class), hook, "(" + parameters + ")V"));
    call.add(guard.end);
    return call;
  }

  private static Object frameTypeOf(Type type) {
    switch (type.getSort()) {
      case Type.LONG: return Opcodes.LONG;
      case Type.FLOAT: return Opcodes.FLOAT;
      case Type.DOUBLE: return Opcodes.DOUBLE;
      case Type.ARRAY:
      case Type.OBJECT: return type.getInternalName();
      default: return Opcodes.INTEGER;
    }
  }
}
