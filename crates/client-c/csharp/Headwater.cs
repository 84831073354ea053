// The Headwater client for C#: copy this file and the native library into a project.
// It keeps to C# 7 and the base class library, so that Unity and Godot can take it as it is.
// include/headwater.h describes each function and field.

using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Headwater
{
    public enum Error { Null = -1, Handle = -2, Argument = -3, NotFound = -4, State = -5, Full = -6, Internal = -7 }

    public enum State { Idle, Connecting, Loading, Playing, Ended }

    public enum Text { Map, HostName, Reason, EventName, PlayerKey, SecretKey, ServerKey, KeyToRemember }

    public enum EventKind { None, Connected, LevelLoading, InGame, Print, Chat, Game, UserMessage, SetAngles, Disconnected }

    public enum Kind : byte { Viewer, Player, Distant, Entity }

    [Flags]
    public enum Buttons : uint
    {
        None = 0, Attack = 1, Jump = 2, Duck = 4, Use = 32, Attack2 = 2048,
        Reload = 8192, Score = 65536, Speed = 131072, Walk = 262144,
    }

    [StructLayout(LayoutKind.Sequential)]
    public struct Vector
    {
        public float X, Y, Z;

        public Vector(float x, float y, float z) { X = x; Y = y; Z = z; }
    }

    [StructLayout(LayoutKind.Sequential)]
    public struct Command { public Vector Angles, Movement; public Buttons Buttons; public uint Impulse; }

    [StructLayout(LayoutKind.Sequential)]
    public struct Status
    {
        public State State;
        public int MayRetry;
        public uint Tick, Viewer;
        public double TickInterval, Ping, Loss;
        public ulong BytesReceived, BytesSent, Snapshots, PacketsLost;
    }

    [StructLayout(LayoutKind.Sequential)]
    public struct Prediction { public Vector Origin, Velocity, Eye; public uint Confirmations, Corrections; }

    [StructLayout(LayoutKind.Sequential)]
    public struct Pose
    {
        public Vector Origin, Angles;
        public float Opacity;
        public uint UserId;
        public int Health;
        public ushort Index, Serial;
        public Kind Kind;
        public byte Tag;
        public ushort Flags;
    }

    [StructLayout(LayoutKind.Sequential)]
    public struct Ray { public Vector Start, End; }

    [StructLayout(LayoutKind.Sequential)]
    public struct Trace { public Vector End, Normal; public float Fraction; }

    [StructLayout(LayoutKind.Sequential)]
    public struct Triangle { public Vector A, B, C; }

    /// <summary>A request's value that names an entity in view, or none with the index 0.</summary>
    public struct EntityIndex
    {
        public uint Index;

        public EntityIndex(uint index) { Index = index; }
    }

    public sealed class HeadwaterException : Exception
    {
        public readonly Error Error;

        internal HeadwaterException(Error error, string message) : base(message) { Error = error; }
    }

    /// <summary>One player. The caller owns the socket and the clock, which is in seconds.</summary>
    public sealed class Client : IDisposable
    {
        public const int MaxDatagramBytes = 1260;

        /// <summary>This file is written for version 1.</summary>
        public static int AbiVersion => Native.hw_abi_version();

        readonly int handle = Native.Check(Native.hw_client_new());

        public void Dispose() => Native.hw_client_free(handle);

        public void Set(string name, string value) =>
            Native.Check(Native.hw_client_set(handle, Native.Utf8(name), Native.Utf8(value)));

        public void Connect() => Native.Check(Native.hw_client_connect(handle));

        public void Disconnect() => Native.Check(Native.hw_client_disconnect(handle));

        public void Receive(double now, byte[] datagram, int length)
        {
            // A length beyond the array becomes one that the library refuses.
            var known = length >= 0 && length <= datagram?.Length ? (uint)length : uint.MaxValue;
            Native.Check(Native.hw_client_receive(handle, now, datagram, (UIntPtr)known));
        }

        /// <summary>Returns the datagram's length, or 0 if none is due.</summary>
        public int Transmit(double now, byte[] datagram) =>
            Native.Check(Native.hw_client_transmit(handle, now, datagram, Native.Size(datagram)));

        public void Input(double now, Command command) => Native.Check(Native.hw_client_input(handle, now, ref command));

        public void SendCommand(string text) => Native.Check(Native.hw_client_command(handle, Native.Utf8(text)));

        /// <summary>Each value is a whole number, a bool, a float or double, a Vector, a string or an EntityIndex.</summary>
        public void SendRequest(string name, params object[] values)
        {
            var natives = new Native.Value[values.Length];
            var texts = new GCHandle[values.Length];
            try
            {
                for (var at = 0; at < values.Length; at++) natives[at] = Native.ValueOf(values[at], ref texts[at]);
                Native.Check(Native.hw_client_request(handle, Native.Utf8(name), natives, Native.Size(natives)));
            }
            finally
            {
                foreach (var text in texts) if (text.IsAllocated) text.Free();
            }
        }

        /// <summary>Only with a library that a game has built with its own movement. Call it before Connect.</summary>
        public void AddGameMovement() => Native.Check(Native.hw_client_add_game_movement(handle));

        public Status Status
        {
            get { Status status; Native.Check(Native.hw_client_status(handle, out status)); return status; }
        }

        public string GetText(Text which) => Native.Text((to, size) => Native.hw_client_text(handle, which, to, size));

        public EventKind PollEvent() => (EventKind)Native.Check(Native.hw_client_poll_event(handle));

        /// <summary>Like every method that returns a string, it gives null for what is not known.</summary>
        public string EventKey(uint position) =>
            Native.Text((to, size) => Native.hw_client_event_key(handle, position, to, size));

        public string EventText(string key) =>
            Native.Text((to, size) => Native.hw_client_event_text(handle, Native.Utf8(key), to, size));

        /// <summary>Like every method that fills an array, it returns how many there are, even if fewer fit.</summary>
        public int EventNumbers(string key, double[] numbers) =>
            Native.Check(Native.hw_client_event_numbers(handle, Native.Utf8(key), numbers, Native.Size(numbers)));

        public int Poses(double now, Pose[] poses) =>
            Native.Check(Native.hw_client_poses(handle, now, poses, Native.Size(poses)));

        public void Predict(Map map) => Native.Check(Native.hw_client_predict(handle, map?.Handle ?? 0));

        /// <summary>Null without a map and a snapshot.</summary>
        public Prediction? Prediction
        {
            get
            {
                Prediction prediction;
                var result = Native.hw_client_prediction(handle, out prediction);
                if (result == (int)Error.State) return null;
                Native.Check(result);
                return prediction;
            }
        }

        public string PlayerName(uint userId) =>
            Native.Text((to, size) => Native.hw_client_player_name(handle, userId, to, size));

        public string ClassName(uint index) => Native.Text((to, size) => Native.hw_client_class_name(handle, index, to, size));

        public int SolidTriangles(uint index, Triangle[] triangles) =>
            Native.Check(Native.hw_client_solid_triangles(handle, index, triangles, Native.Size(triangles)));

        public string PropName(uint index, uint position) =>
            Native.Text((to, size) => Native.hw_client_prop_name(handle, index, position, to, size));

        public int FindProp(string name) => Native.Check(Native.hw_client_find_prop(handle, Native.Utf8(name)));

        public int PropNumbers(uint index, int prop, double[] numbers) =>
            Native.Check(Native.hw_client_prop_numbers(handle, index, prop, numbers, Native.Size(numbers)));

        public string PropText(uint index, int prop) =>
            Native.Text((to, size) => Native.hw_client_prop_text(handle, index, prop, to, size));

        /// <summary>Whether the map's buttons and breakables are entities.</summary>
        public bool HasDynamicBrushes => Native.Check(Native.hw_client_has_dynamic_brushes(handle)) != 0;

        public string Cvar(string name) => Native.Text((to, size) => Native.hw_client_cvar(handle, Native.Utf8(name), to, size));
    }

    public sealed class Map : IDisposable
    {
        internal readonly int Handle;

        /// <summary>A built-in map.</summary>
        public Map(string name) { Handle = Native.Check(Native.hw_map_builtin(Native.Utf8(name))); }

        /// <summary>The map in a .bsp, .bsp.bz2 or .glb file.</summary>
        public Map(string name, byte[] file) { Handle = Native.Check(Native.hw_map_load(Native.Utf8(name), file, Native.Size(file))); }

        Map(int handle) { Handle = Native.Check(handle); }

        /// <summary>The map to draw while a client HasDynamicBrushes.</summary>
        public Map WithoutDynamicBrushes() => new Map(Native.hw_map_without_dynamic_brushes(Handle));

        public void Dispose() => Native.hw_map_free(Handle);

        public Triangle[] Triangles()
        {
            var triangles = new Triangle[Native.Check(Native.hw_map_triangles(Handle, null, UIntPtr.Zero))];
            Native.Check(Native.hw_map_triangles(Handle, triangles, Native.Size(triangles)));
            return triangles;
        }

        public Trace Trace(Ray ray)
        {
            Trace trace;
            Native.Check(Native.hw_map_trace(Handle, ref ray, out trace));
            return trace;
        }
    }

    static class Native
    {
        const string Library = "headwater_c";

        public enum ValueKind { Int, Float, Vector, Text, Entity }

        [StructLayout(LayoutKind.Sequential)]
        public struct Value { public double X, Y, Z; public IntPtr Text; public ValueKind Kind; }

        public static Value ValueOf(object value, ref GCHandle pinned)
        {
            if (value is float || value is double) return new Value { Kind = ValueKind.Float, X = Convert.ToDouble(value) };
            if (value is EntityIndex) return new Value { Kind = ValueKind.Entity, X = ((EntityIndex)value).Index };
            if (value is Vector)
            {
                var vector = (Vector)value;
                return new Value { Kind = ValueKind.Vector, X = vector.X, Y = vector.Y, Z = vector.Z };
            }
            if (!(value is string) && value != null) return new Value { Kind = ValueKind.Int, X = Convert.ToDouble(value) };
            pinned = GCHandle.Alloc(Utf8((string)value), GCHandleType.Pinned);
            return new Value { Kind = ValueKind.Text, Text = pinned.AddrOfPinnedObject() };
        }

        public static int Check(int result)
        {
            if (result < 0) throw new HeadwaterException((Error)result, Text(hw_last_error));
            return result;
        }

        public static UIntPtr Size(Array array) => (UIntPtr)(uint)(array?.Length ?? 0);

        /// <summary>A text with a zero in it would be cut short, so it is refused.</summary>
        public static byte[] Utf8(string text)
        {
            if (text?.IndexOf('\0') >= 0) throw new HeadwaterException(Error.Argument, "A text has a zero in it.");
            return text == null ? null : Encoding.UTF8.GetBytes(text + "\0");
        }

        public static string Text(Func<byte[], UIntPtr, int> read)
        {
            for (var bytes = new byte[64]; ;)
            {
                var length = read(bytes, Size(bytes));
                if (length == (int)Error.NotFound) return null;
                if (Check(length) < bytes.Length) return Encoding.UTF8.GetString(bytes, 0, length);
                bytes = new byte[length + 1];
            }
        }

        [DllImport(Library)] public static extern int hw_abi_version();
        [DllImport(Library)] public static extern int hw_last_error([Out] byte[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_new();
        [DllImport(Library)] public static extern int hw_client_free(int client);
        [DllImport(Library)] public static extern int hw_client_set(int client, byte[] name, byte[] value);
        [DllImport(Library)] public static extern int hw_client_connect(int client);
        [DllImport(Library)] public static extern int hw_client_disconnect(int client);
        [DllImport(Library)] public static extern int hw_client_receive(int client, double now, byte[] datagram, UIntPtr length);
        [DllImport(Library)] public static extern int hw_client_transmit(int client, double now, [Out] byte[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_input(int client, double now, ref Command command);
        [DllImport(Library)] public static extern int hw_client_command(int client, byte[] text);
        [DllImport(Library)] public static extern int hw_client_request(int client, byte[] name, Value[] values, UIntPtr count);
        [DllImport(Library)] public static extern int hw_client_add_game_movement(int client);
        [DllImport(Library)] public static extern int hw_client_solid_triangles(int client, uint index, [Out] Triangle[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_prop_name(int client, uint index, uint position, [Out] byte[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_status(int client, out Status to);
        [DllImport(Library)] public static extern int hw_client_text(int client, Text which, [Out] byte[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_poll_event(int client);
        [DllImport(Library)] public static extern int hw_client_event_key(int client, uint position, [Out] byte[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_event_numbers(int client, byte[] key, [Out] double[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_event_text(int client, byte[] key, [Out] byte[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_poses(int client, double now, [Out] Pose[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_predict(int client, int map);
        [DllImport(Library)] public static extern int hw_client_prediction(int client, out Prediction to);
        [DllImport(Library)] public static extern int hw_client_player_name(int client, uint userId, [Out] byte[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_class_name(int client, uint index, [Out] byte[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_find_prop(int client, byte[] name);
        [DllImport(Library)] public static extern int hw_client_prop_numbers(int client, uint index, int prop, [Out] double[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_prop_text(int client, uint index, int prop, [Out] byte[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_client_cvar(int client, byte[] name, [Out] byte[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_map_builtin(byte[] name);
        [DllImport(Library)] public static extern int hw_map_load(byte[] name, byte[] file, UIntPtr length);
        [DllImport(Library)] public static extern int hw_map_free(int map);
        [DllImport(Library)] public static extern int hw_map_without_dynamic_brushes(int map);
        [DllImport(Library)] public static extern int hw_client_has_dynamic_brushes(int client);
        [DllImport(Library)] public static extern int hw_map_triangles(int map, [Out] Triangle[] to, UIntPtr capacity);
        [DllImport(Library)] public static extern int hw_map_trace(int map, ref Ray ray, out Trace to);
    }
}
